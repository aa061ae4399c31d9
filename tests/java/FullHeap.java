import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.logging.Logger;
import savedmodel.gateway.Gateway;
import savedmodel.gateway.Result;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.SessionFunction;

/** HOW PATH: keeps the heap full while async calls end or a watch runs, and then goes on. */
public final class FullHeap {
  private static final Logger LOG = Logger.getLogger("savedmodel.gateway");
  private static final List<Object> BALLAST = new ArrayList<>(100_000);

  private FullHeap() {}

  private static void keepTheHeapFull() throws InterruptedException {
    for (int round = 0; round < 20; round++) {
      for (int size = 1 << 20; size > 0; size /= 4) {
        try {
          while (BALLAST.size() < 100_000) {
            BALLAST.add(new byte[size]);
          }
        } catch (OutOfMemoryError full) {
          // Smaller pieces may still fit.
        }
      }
      Thread.sleep(20);
    }
    BALLAST.clear();
  }

  /** The calls wait for a batch to fill, so that they end while the heap is full. */
  private static void calls(String path) throws InterruptedException {
    try (SavedModelBundle model =
        SavedModelBundle.loader(path).withBatching(1000, Duration.ofMillis(300)).load()) {
      SessionFunction function = model.function("serving_default");
      Map<String, ?> x = Map.of("x", new float[] {2});
      List<CompletableFuture<Result>> pending = new ArrayList<>();
      for (int i = 0; i < 400; i++) {
        pending.add(function.withTimeout(Duration.ofMillis(10 + 5 * i)).callAsync(x));
      }
      keepTheHeapFull();
      pending.forEach(call -> call.handle((result, failure) -> 0).join());
      System.out.print(function.callAsync(x).join().get("y").toFloatArray()[0] + " ");
    }
    System.out.println(Gateway.stats().handles());
  }

  private static void watch(Path folder) throws Exception {
    SavedModelBundle model =
        SavedModelBundle.loader(folder).withPollInterval(Duration.ofMillis(5)).watch();
    CountDownLatch told = new CountDownLatch(1);
    model.addListener(event -> told.countDown());
    Thread.sleep(50);
    keepTheHeapFull();
    Files.move(folder.resolve("next"), folder.resolve("2"));
    told.await();
    System.out.println(model.version().getAsLong());
  }

  public static void main(String[] arguments) throws Exception {
    LOG.setUseParentHandlers(false);
    BALLAST.clear(); // nothing can be linked on a full heap
    Thread.sleep(1);
    if (arguments[0].equals("watch")) {
      watch(Path.of(arguments[1]));
    } else {
      calls(arguments[1]);
    }
  }
}
