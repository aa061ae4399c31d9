import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CountDownLatch;
import java.util.logging.Logger;
import savedmodel.gateway.SavedModelBundle;

/** HOW FOLDER: watches version 1, has trouble, and renames "next" to 2. */
public final class Watches {
  private static final Logger LOG = Logger.getLogger("savedmodel.gateway");
  private static List<Object> ballast = new ArrayList<>(100_000);

  private Watches() {}

  private static void keepTheHeapFull() throws InterruptedException {
    for (int round = 0; round < 20; round++) {
      for (int size = 1 << 20; size > 0; size /= 4) {
        try {
          while (ballast.size() < 100_000) {
            ballast.add(new byte[size]);
          }
        } catch (OutOfMemoryError full) {
          // Smaller pieces may still fit.
        }
      }
      Thread.sleep(20);
    }
    ballast = null;
  }

  public static void main(String[] arguments) throws Exception {
    Path folder = Path.of(arguments[1]);
    LOG.setUseParentHandlers(false);
    SavedModelBundle model =
        SavedModelBundle.loader(folder).withPollInterval(Duration.ofMillis(5)).watch();
    CountDownLatch told = new CountDownLatch(1);
    model.addListener(event -> told.countDown());
    Thread.sleep(50);
    if (arguments[0].equals("full heap")) {
      keepTheHeapFull();
    }
    Files.move(folder.resolve("next"), folder.resolve("2"));
    if (arguments[0].equals("full heap")) {
      told.await();
    } else {
      while (!model.status().loading().equals(OptionalLong.of(2))) {
        Thread.sleep(5);
      }
      Thread.sleep(500);
    }
    System.out.println(model.version().getAsLong());
  }
}
