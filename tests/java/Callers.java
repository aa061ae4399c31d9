import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import savedmodel.gateway.Result;
import savedmodel.gateway.SavedModelBundle;

/** Keeps calling watched models in each way, for tests/rollouts, and checks every answer. */
public final class Callers {
  private final List<FutureTask<Long>> tasks = new ArrayList<>();
  private volatile boolean done;

  public Callers(SavedModelBundle... models) {
    for (SavedModelBundle model : models) {
      FutureTask<Long> task = new FutureTask<>(() -> call(model));
      tasks.add(task);
      Thread thread = new Thread(task);
      thread.setDaemon(true);
      thread.start();
    }
  }

  private long call(SavedModelBundle model) throws InterruptedException {
    float[] x = {1};
    long calls = 0;
    for (; !done; calls++) {
      Result result =
          switch ((int) (calls % 3)) {
            case 0 -> model.call(Map.of("x", x));
            case 1 -> model.callAsync(Map.of("x", x)).join();
            default -> model.session().runner().feed("x", x).fetch("y").run();
          };
      long factor = (long) result.get("y").toFloatArray()[0];
      if (factor / 10_000 != result.version().orElseThrow()) {
        throw new AssertionError(factor + " from version " + result.version());
      }
      Thread.sleep(1);
    }
    return calls;
  }

  /** Returns the number of calls, or throws the first failure. */
  public long finish() throws ExecutionException, InterruptedException {
    done = true;
    long calls = 0;
    for (FutureTask<Long> task : tasks) {
      calls += task.get();
    }
    return calls;
  }
}
