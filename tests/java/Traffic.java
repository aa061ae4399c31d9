import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.Tensor;

/**
 * MODEL THREADS FEWEST_ROWS CALLS: makes two calls at a time of up to 500 rows from a pool of
 * threads, and prints the process's anonymous memory in kB.
 */
public final class Traffic {
  private static final int MOST_ROWS = 500;

  private Traffic() {}

  public static void main(String[] arguments) throws Exception {
    SavedModelBundle model = SavedModelBundle.load(arguments[0]);
    ExecutorService pool = Executors.newFixedThreadPool(Integer.parseInt(arguments[1]));
    Semaphore two = new Semaphore(2);
    Random random = new Random(1);
    for (int call = Integer.parseInt(arguments[3]); call > 0; call--) {
      int rows = random.nextInt(Integer.parseInt(arguments[2]), MOST_ROWS + 1);
      two.acquire();
      pool.execute(
          () -> {
            model.call(Map.of("x", Tensor.of(new float[rows * 64], rows, 64)));
            two.release();
          });
    }
    two.acquire(2);
    for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
      if (line.startsWith("RssAnon")) {
        System.out.println(line.replaceAll("\\D", ""));
      }
    }
    pool.shutdown();
  }
}
