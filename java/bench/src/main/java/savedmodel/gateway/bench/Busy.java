package savedmodel.gateway.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.IntConsumer;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.SessionFunction;
import savedmodel.gateway.StatusCode;

/**
 * Puts a model under the kinds of load that bench/busy.py orders. Each call has one row of a
 * workload, so that calls differ as real ones do, and every answer is checked.
 */
final class Busy {
  private static final int CALLERS = 32;

  private final List<Workload> rows;
  private final SessionFunction function; // null for ONNX Runtime
  private final IntConsumer call;

  /** The contender is "onnx" with its settings, "batched" or "plain". */
  private Busy(String contender, String workload) {
    try {
      rows = new Workload(Path.of(workload)).rows();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Function<Workload, Object> caller;
    if (contender.startsWith("onnx")) {
      function = null;
      caller = OnnxCaller.ofAny(contender);
    } else {
      var loader = SavedModelBundle.loader(rows.get(0).model);
      function =
          (contender.equals("batched") ? loader.withBatching() : loader)
              .load()
              .function("serving_default");
      caller = row -> function.call(GatewayCaller.inputs(row)).get(0).toFloatArray();
    }
    call = number -> row(number).check(caller.apply(row(number)));
  }

  private Workload row(int number) {
    return rows.get(number % rows.size());
  }

  private Traffic closed(int callers, double seconds) {
    long end = System.nanoTime() + (long) (seconds * 1e9);
    return Traffic.closed(callers, () -> end - System.nanoTime() > 0, call);
  }

  /** Offers calls at a rate to a server that has 32 threads. */
  private Traffic open(double rate, double seconds) {
    ExecutorService server = Executors.newFixedThreadPool(CALLERS);
    try {
      return Traffic.open(
          rate,
          seconds,
          number ->
              CompletableFuture.runAsync(() -> call.accept(number), server)
                  .thenApply(done -> true));
    } finally {
      server.shutdown();
    }
  }

  /** Offers async calls that have a deadline. */
  private Traffic limited(double rate, double seconds, long millis) {
    SessionFunction limited = function.withTimeout(Duration.ofMillis(millis));
    return Traffic.open(
        rate,
        seconds,
        number ->
            limited
                .callAsync(GatewayCaller.inputs(row(number)))
                .handle(
                    (result, error) -> {
                      if (error == null) {
                        row(number).check(result.get(0).toFloatArray());
                      } else if (!(error instanceof GatewayException e
                          && e.code() == StatusCode.DEADLINE_EXCEEDED)) {
                        throw new CompletionException(error);
                      }
                      return error == null;
                    }));
  }

  /** Offers such calls to a tiny model, while 32 callers keep this one busy. */
  private Traffic beside(Busy tiny, double rate, double seconds) {
    AtomicBoolean goesOn = new AtomicBoolean(true);
    var crowd = CompletableFuture.runAsync(() -> Traffic.closed(CALLERS, goesOn::get, call));
    Traffic traffic = tiny.limited(rate, seconds, 10_000);
    goesOn.set(false);
    crowd.join();
    return traffic;
  }

  /** Answers each line "CONTENDER KIND CALLERS_OR_RATE SECONDS DEADLINE_MILLIS" with a row. */
  static void serve(String workload, String tinyWorkload) throws IOException {
    Map<String, Busy> started = new HashMap<>();
    BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = orders.readLine(); line != null; line = orders.readLine()) {
      String[] order = line.split(" ", -1);
      Busy busy = started.computeIfAbsent(order[0], contender -> new Busy(contender, workload));
      double amount = Double.parseDouble(order[2]);
      double seconds = Double.parseDouble(order[3]);
      Traffic traffic =
          switch (order[1]) {
            case "closed" -> busy.closed((int) amount, seconds);
            case "open" -> busy.open(amount, seconds);
            case "limited" -> busy.limited(amount, seconds, Long.parseLong(order[4]));
            default ->
                busy.beside(
                    started.computeIfAbsent("tiny", name -> new Busy("plain", tinyWorkload)),
                    amount,
                    seconds);
          };
      System.out.println(
          "{" + traffic.fields() + ", \"megabytes\": " + Main.megabytes("VmRSS") + "}");
    }
  }
}
