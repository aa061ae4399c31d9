import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import savedmodel.gateway.Gateway;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.SavedModelBundle;

/** Loads, saves and watches in a folder that has the models "tokenizer" and "counter". */
public final class Laptop {
  private Laptop() {}

  private static long count(SavedModelBundle model) {
    return model.call(Map.of()).get("count").toLongArray()[0];
  }

  private static void tokenize(String path) {
    try (SavedModelBundle model = SavedModelBundle.load(path)) {
      Map<String, ?> inputs = Map.of("text", List.of("a b e"));
      System.out.println(model.callAsync(inputs).join().get("output_0").toList());
    }
  }

  private static void refused(Runnable step, Path folder) {
    try {
      step.run();
    } catch (GatewayException e) {
      String said = e.getMessage().replace(folder.toString(), "FOLDER").replace('\\', '/');
      System.out.println(e.code() + " " + said.replaceAll("[^ -~]", "?"));
    }
  }

  public static void main(String[] arguments) throws IOException {
    Path folder = Path.of(arguments[0]).toAbsolutePath();
    tokenize(folder.resolve("tokenizer").toString());
    tokenize("classpath:packed");
    Path versions = folder.resolve("saved; $(modèles) '模型' & 100%");
    try (SavedModelBundle model = SavedModelBundle.load(folder.resolve("counter"))) {
      model.save(versions.resolve("1"));
      count(model);
      model.save(versions.resolve("1"));
      refused(() -> model.save(folder), folder);
    }
    try (SavedModelBundle watched =
        SavedModelBundle.loader(versions).withPollInterval(Duration.ofMillis(20)).watch()) {
      System.out.println(count(watched));
      watched.save(versions.resolve("2"));
      count(watched);
      watched.pin(2);
      System.out.println(watched.version().getAsLong() + " " + count(watched));
    }
    refused(() -> SavedModelBundle.load(folder.resolve("missing")), folder);
    try (Stream<Path> saved = Files.list(versions)) {
      System.out.println(saved.map(path -> path.getFileName().toString()).sorted().toList());
    }
    System.out.println(Gateway.stats());
  }
}
