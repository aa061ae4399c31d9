import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.OptionalLong;
import savedmodel.gateway.SavedModelBundle;

/** FOLDER: watches version 1, renames "next" to 2, and ends while that is loading. */
public final class Watches {
  private Watches() {}

  public static void main(String[] arguments) throws Exception {
    Path folder = Path.of(arguments[0]);
    SavedModelBundle model =
        SavedModelBundle.loader(folder).withPollInterval(Duration.ofMillis(5)).watch();
    Files.move(folder.resolve("next"), folder.resolve("2"));
    while (!model.status().loading().equals(OptionalLong.of(2))) {
      Thread.sleep(5);
    }
    Thread.sleep(500);
    System.out.println(model.version().getAsLong());
  }
}
