import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.Result;
import savedmodel.gateway.SavedModelBundle;

/** Does what each line of its input says, and answers with a line. client.py is its twin. */
public final class Stores {
  private static SavedModelBundle model;

  private Stores() {}

  /** Google's provider reads no variable for an emulator. */
  private static void useEmulator(String host) throws ReflectiveOperationException {
    Class<?> options = Class.forName("com.google.cloud.storage.StorageOptions");
    Class<?> builders = Class.forName("com.google.cloud.ServiceOptions$Builder");
    Object builder = options.getMethod("newBuilder").invoke(null);
    builders.getMethod("setHost", String.class).invoke(builder, host);
    builders.getMethod("setProjectId", String.class).invoke(builder, "p");
    Object none =
        Class.forName("com.google.cloud.NoCredentials").getMethod("getInstance").invoke(null);
    builders
        .getMethod("setCredentials", Class.forName("com.google.auth.Credentials"))
        .invoke(builder, none);
    Object built = builder.getClass().getMethod("build").invoke(builder);
    Class.forName("com.google.cloud.storage.contrib.nio.CloudStorageFileSystemProvider")
        .getMethod("setStorageOptions", options)
        .invoke(null, built);
  }

  private static SavedModelBundle.Loader loader(String[] words) {
    SavedModelBundle.Loader loader =
        Boolean.getBoolean("paths")
            ? SavedModelBundle.loader(Path.of(URI.create(words[1].replace(" ", "%20"))))
            : SavedModelBundle.loader(words[1]);
    return loader.withLoadTimeout(Duration.ofMillis((long) (Double.parseDouble(words[2]) * 1000)));
  }

  private static Object perform(String[] words) {
    switch (words[0]) {
      case "load" -> model = loader(words).load();
      case "watch" -> model = loader(words).withPollInterval(Duration.ofMillis(50)).watch();
      case "pin" -> model.pin(Long.parseLong(words[1]));
      case "close" -> {
        if (model != null) {
          model.close();
        }
        return "closed";
      }
      case "status" -> {
        return model.status();
      }
      case "read" -> {
        return model.status().lastRead();
      }
      default -> {}
    }
    Result result = model.call(Map.of("x", List.of(1)));
    Object version = result.version().isPresent() ? result.version().getAsLong() : "None";
    return version + " " + result.get("y").toFloatArray()[0];
  }

  public static void main(String[] args) throws Exception {
    if (System.getenv("STORAGE_EMULATOR_HOST") != null) {
      useEmulator(System.getenv("STORAGE_EMULATOR_HOST"));
    }
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      Object said;
      try {
        said = perform(line.split("\t"));
      } catch (GatewayException e) {
        e.printStackTrace();
        said = e.code() + " " + e.getMessage();
      }
      System.out.println(said.toString().replace('\n', ' '));
    }
  }
}
