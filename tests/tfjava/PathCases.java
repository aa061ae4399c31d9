import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.types.TString;

/** The ways to spell a model's folder. */
final class PathCases {
  private PathCases() {}

  static void run(Path models, Path scratch) throws IOException {
    Path asset = models.resolve("basic/asset");
    Files.createDirectory(scratch);
    Path spaced = copy(asset, scratch.resolve("a b"));
    Path signs = copy(asset, scratch.resolve("100% c%20d+e?f#g"));
    Parity.gives("a URI", () -> lookUp("file://" + asset));
    Parity.gives("a URI that ends in a slash", () -> lookUp("file://" + asset + "/"));
    Parity.gives("a URI with a host", () -> lookUp("file://localhost" + asset));
    Parity.gives("a URI with a space", () -> lookUp("file://" + spaced));
    Parity.gives("a URI with signs", () -> lookUp("file://" + signs));
    Parity.fails("an escaped URI", () -> lookUp("file://" + scratch + "/a%20b"));
    Parity.fails("a URI with one slash", () -> lookUp("file:" + asset));
    Parity.fails("a URI with no path", () -> lookUp("file://"));
    Parity.fails("a URI of nothing", () -> lookUp("file://" + scratch + "/absent"));
    Parity.fails("an unknown scheme", () -> lookUp("unknown://" + asset));
  }

  private static Object lookUp(String path) {
    try (SavedModelBundle model = SavedModelBundle.load(path)) {
      return model.call(Map.of("word", TString.vectorOf("two"))).get("id").orElseThrow();
    }
  }

  static Path copy(Path from, Path to) throws IOException {
    try (Stream<Path> files = Files.walk(from)) {
      for (Path file : files.toList()) {
        Files.copy(file, to.resolve(from.relativize(file)));
      }
    }
    return to;
  }
}
