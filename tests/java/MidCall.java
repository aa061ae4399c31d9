import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import savedmodel.gateway.SavedModelBundle;

/** HOW MODEL: calls on a thread with 144 KiB of stack, or exits during long calls. */
public final class MidCall {
  private MidCall() {}

  private static <T> FutureTask<T> start(long stackBytes, Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    Thread thread = new Thread(null, task, "caller", stackBytes);
    thread.setDaemon(true);
    thread.start();
    return task;
  }

  public static void main(String[] arguments) throws Exception {
    SavedModelBundle model = SavedModelBundle.load(arguments[1]);
    boolean isRight = true;
    if (arguments[0].equals("deep_stack")) {
      Callable<List<Object>> invert = () -> model.call(Map.of("x", List.of(1))).get(0).toList();
      for (int kibibytes = 144; kibibytes <= 640; kibibytes += 16) {
        isRight &= start(kibibytes << 10, invert).get().equals(invert.call());
      }
    } else {
      var blocking = start(0, () -> model.call(Map.of("n", 1024)));
      var async = model.callAsync(Map.of("n", 1024));
      Thread.sleep(ThreadLocalRandom.current().nextInt(600));
      isRight = !blocking.isDone() && !async.isDone();
    }
    System.out.println(isRight ? "ok" : "wrong");
    System.exit(3);
  }
}
