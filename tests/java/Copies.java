import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.function.Function;
import java.util.stream.Stream;
import savedmodel.gateway.Result;
import savedmodel.gateway.SavedModelBundle;

/** Saves a model, and calls a load of the copy. */
public final class Copies {
  private Copies() {}

  public static Result call(SavedModelBundle model, Function<SavedModelBundle, Result> step) {
    try {
      Path folder = Files.createTempDirectory("copy");
      model.save(folder);
      try (SavedModelBundle copy = SavedModelBundle.load(folder);
          Stream<Path> files = Files.walk(folder)) {
        Result result = step.apply(copy);
        files.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
        return result;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
