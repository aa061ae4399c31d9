import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import savedmodel.gateway.Gateway;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.SessionFunction;

/**
 * LOOP CHAIN: makes long calls on virtual threads. With one carrier, a pinned one would hang it.
 */
public final class Parks {
  private Parks() {}

  private static Thread startVirtual(Runnable work) throws ReflectiveOperationException {
    return (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work);
  }

  private static <T> T onVirtual(Callable<T> work) throws Exception {
    FutureTask<T> task = new FutureTask<>(work);
    startVirtual(task);
    return task.get();
  }

  private static String outcome(SessionFunction function, long n) {
    try {
      return function.call(Map.of("n", n)).toString();
    } catch (GatewayException e) {
      return e.code() + " " + Thread.currentThread().isInterrupted();
    }
  }

  public static void main(String[] arguments) throws Exception {
    try (SavedModelBundle loop = SavedModelBundle.load(arguments[0]);
        SavedModelBundle chain = SavedModelBundle.load(arguments[1])) {
      SessionFunction counts = loop.function("serving_default");
      SessionFunction multiplies = chain.function("serving_default");
      long[] into = new long[1];
      onVirtual(() -> counts.call(Map.of("n", 3), Map.of("i", into)));
      System.out.println(into[0]);
      for (int i = 0; i < 50; i++) {
        onVirtual(() -> outcome(multiplies, 1)); // which must not make a large n seem short
      }

      List<FutureTask<String>> calls = new ArrayList<>();
      List<Thread> threads = new ArrayList<>();
      for (int i = 0; i < 20; i++) {
        calls.add(
            new FutureTask<>(
                i == 0 ? () -> outcome(multiplies, 600) : () -> outcome(counts, Long.MAX_VALUE)));
        threads.add(startVirtual(calls.get(i)));
      }
      while (onVirtual(() -> counts.metrics().inFlight() + multiplies.metrics().inFlight()) < 20) {
        Thread.sleep(1);
      }
      threads.forEach(Thread::interrupt);
      TreeSet<String> outcomes = new TreeSet<>();
      for (FutureTask<String> call : calls) {
        outcomes.add(call.get());
      }
      System.out.println(outcomes);

      // A call that is known to be short stays where it is, and waits in no queue.
      SessionFunction entered = loop.function("entered");
      Callable<Boolean> queues =
          () -> {
            var before = entered.metrics();
            entered.call(Map.of());
            return !entered.metrics().since(before).queueTime().isZero();
          };
      boolean atFirst = onVirtual(queues);
      boolean isEverSpared = false;
      for (int i = 0; i < 1000 && !isEverSpared; i++) {
        isEverSpared = !onVirtual(queues);
      }
      System.out.println(atFirst + " " + isEverSpared);
    }
    System.out.println(Gateway.stats().handles());
  }
}
