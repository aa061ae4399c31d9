package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static savedmodel.gateway.Refusals.assertRefused;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Async calls, deadlines, interrupts and batching. tests/java/Parks.java has virtual threads. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
final class AsyncTest {
  private static final Map<String, Long> ENDLESS = Map.of("n", Long.MAX_VALUE);

  private static StatusCode codeOf(CompletableFuture<?> future) {
    return ((GatewayException) assertThrows(CompletionException.class, future::join).getCause())
        .code();
  }

  private static void until(BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      LockSupport.parkNanos(1_000_000);
    }
  }

  private static int entered(SavedModelBundle model) {
    return model.function("entered").call(Map.of()).get(0).toIntArray()[0];
  }

  @Test
  void eachCallGetsItsOwnAnswerOrErrorAndCloseWaitsForThem() {
    SavedModelBundle model = Models.load("basic/half_plus_two");
    var futures =
        IntStream.range(0, 3000)
            .mapToObj(i -> model.callAsync(Map.of("x", List.of(2 * i))))
            .toList();
    assertEquals(StatusCode.INVALID_ARGUMENT, codeOf(model.callAsync(Map.of("x", "a"))));
    assertEquals(StatusCode.INVALID_ARGUMENT, codeOf(model.callAsync(Map.of("z", 1))));
    model.close();
    for (int i = 0; i < futures.size(); i++) {
      assertEquals(i + 2, futures.get(i).join().get("y").toFloatArray()[0]);
    }
    assertEquals(StatusCode.FAILED_PRECONDITION, codeOf(model.callAsync(Map.of("x", List.of(1)))));
  }

  @Test
  void aDirectBufferMayBeReusedAtOnce() {
    try (SavedModelBundle model = Models.load("busy/chain")) {
      ByteBuffer buffer = Tensor.allocateDirect(4).putFloat(0, 7);
      var future =
          model
              .function("late_sum")
              .callAsync(Map.of("n", 64, "x", Tensor.of(DataType.FLOAT32, buffer, 1)));
      buffer.putFloat(0, 0);
      assertEquals(7, future.join().get(0).toFloatArray()[0]);
    }
  }

  @Test
  void nothingIsWrittenToTheCallersMemoryAfterADeadline() {
    float[] into = {-1};
    try (SavedModelBundle model = Models.load("busy/chain")) {
      SessionFunction limited =
          model.function("serving_default").withTimeout(Duration.ofMillis(50));
      assertRefused("deadline of 50 ms", () -> limited.call(Map.of("n", 400), Map.of("y", into)));
    }
    assertArrayEquals(new float[] {-1}, into);
  }

  @Test
  void aTimeoutInRunOptionsIsADeadlineLikeAnyOther() {
    byte[] traceLevelAndTimeout = {0x08, 0x00, 0x10, 50};
    try (SavedModelBundle model = Models.load("busy/chain")) {
      var runner = model.session().runner().feed("n", 400).fetch("y");
      assertRefused("deadline of 50 ms", runner.withRunOptions(traceLevelAndTimeout)::run);
    }
  }

  @Test
  void callbacksThatBlockHoldUpNoOtherCall() throws InterruptedException {
    CountDownLatch blocked = new CountDownLatch(20);
    CompletableFuture<Void> gate = new CompletableFuture<>();
    List<CompletableFuture<?>> futures = new ArrayList<>();
    try (SavedModelBundle model = Models.load("basic/loop")) {
      var inTheWay =
          IntStream.range(0, 2 + Runtime.getRuntime().availableProcessors())
              .mapToObj(i -> model.callAsync(ENDLESS))
              .toList(); // so that no callback runs on this thread
      while (futures.size() < 20) {
        futures.add(
            model
                .callAsync(Map.of("n", 1))
                .thenRun(
                    () -> {
                      blocked.countDown();
                      gate.join();
                    }));
      }
      inTheWay.forEach(future -> future.cancel(false));
      blocked.await();
      assertEquals(5, model.callAsync(Map.of("n", 5)).join().get(0).toLongArray()[0]);
    }
    gate.complete(null);
    futures.forEach(CompletableFuture::join);
  }

  @Test
  void aCallbackMayCloseTheModel() {
    SavedModelBundle model = Models.load("basic/loop");
    model.callAsync(Map.of("n", 100_000)).thenRun(model::close).join();
    assertRefused("closed", () -> model.call(Map.of("n", 1)));
  }

  @Test
  void cancellingOrCompletingTheFutureStopsALoop() {
    try (SavedModelBundle model = Models.load("basic/loop")) {
      // A loop that went on would keep its turn, and later ones would never begin.
      for (int round = 1; round <= 4 + 2 * Runtime.getRuntime().availableProcessors(); round++) {
        int begun = round;
        var future = model.callAsync(ENDLESS);
        until(() -> entered(model) == begun);
        if (round % 2 == 0) {
          assertTrue(future.cancel(true) && future.isCancelled());
        } else {
          assertThrows(CompletionException.class, future.orTimeout(1, TimeUnit.MILLISECONDS)::join);
        }
      }
    }
  }

  @Test
  void anInterruptEndsACallWithADeadlineAndNoOther() throws Exception {
    try (SavedModelBundle model = Models.load("basic/loop")) {
      SessionFunction limited = model.function("serving_default").withTimeout(Duration.ofHours(1));
      FutureTask<String> task =
          new FutureTask<>(
              () -> {
                var running = assertThrows(GatewayException.class, () -> limited.call(ENDLESS));
                var next = assertThrows(GatewayException.class, () -> limited.call(ENDLESS));
                var plain = model.call(Map.of("n", 50_000)).get(0).toList();
                return List.of(running.code(), next.code(), plain, Thread.interrupted()).toString();
              });
      Thread thread = new Thread(task);
      thread.start();
      until(() -> entered(model) == 1);
      thread.interrupt();
      assertEquals("[CANCELLED, CANCELLED, [50000], true]", task.get());
      assertEquals(2, entered(model));
    }
  }

  @Test
  void aCallPastTheBoundIsRefusedAndCounted() {
    try (SavedModelBundle model =
        SavedModelBundle.loader(Models.path("basic/loop")).withMaxPending(1).load()) {
      var endless = model.callAsync(ENDLESS);
      var refused = model.callAsync(ENDLESS);
      assertTrue(refused.isDone());
      assertEquals(StatusCode.RESOURCE_EXHAUSTED, codeOf(refused));
      assertRefused("withMaxPending", () -> model.call(ENDLESS));
      Metrics metrics = model.function("serving_default").metrics();
      assertEquals(List.of(2L, 1L), List.of(metrics.refusals(), metrics.inFlight()));
      assertFalse(endless.isDone());
      endless.cancel(true);
    }
    assertRefused(
        "1 or more", SavedModelBundle.loader(Models.path("basic/loop")).withMaxPending(0)::load);
  }

  @Test
  void callsAreBatchedUpToTheSize() {
    var loader = SavedModelBundle.loader(Models.path("basic/half_plus_two"));
    try (SavedModelBundle model = loader.withBatching(4, Duration.ofMillis(20)).load()) {
      SessionFunction half = model.function("serving_default");
      while (half.metrics().meanBatchSize() < 3) {
        var futures =
            IntStream.range(0, 400)
                .mapToObj(i -> half.callAsync(Map.of("x", List.of(2 * i))))
                .toList();
        for (int i = 0; i < futures.size(); i++) {
          assertArrayEquals(new float[] {i + 2}, futures.get(i).join().get("y").toFloatArray());
        }
      }
      assertTrue(half.metrics().meanBatchSize() <= 4);
    }
    assertRefused("between zero and an hour", loader.withBatching(4, Duration.ofMillis(-1))::load);
    assertRefused(
        "writes state",
        SavedModelBundle.loader(Models.path("basic/counter")).withBatchPadding()::load);
  }

  @Test
  void aSignatureWhoseRowsMixIsLoggedOnceAndRunsAlone() {
    List<String> lines = new CopyOnWriteArrayList<>();
    Logger logger = Logger.getLogger("savedmodel.gateway");
    logger.setFilter(line -> !lines.add(line.getMessage()));
    SavedModelBundle.Loader loader = SavedModelBundle.loader(Models.path("busy/centred"));
    try (SavedModelBundle model = loader.withBatching().load();
        SavedModelBundle vouched = loader.assumeIndependentRows().load()) {
      IntStream.range(0, 100)
          .mapToObj(i -> (i % 2 == 0 ? model : vouched).callAsync(Map.of("x", new float[] {i})))
          .toList()
          .forEach(future -> assertArrayEquals(new float[1], future.join().get(0).toFloatArray()));
      assertEquals(2, lines.size());
      assertTrue(lines.get(0).contains("reduces over the rows"), lines::toString);
      assertTrue(lines.get(1).contains("but in a trial"), lines::toString);
    } finally {
      logger.setFilter(null);
    }
  }

  @Test
  void aFunctionSaysWhetherItsRowsAreIndependent() {
    try (SavedModelBundle model = SavedModelBundle.load(Models.path("busy/not_rows"))) {
      assertEquals(
          List.of(RowIndependence.Verdict.values()),
          List.of("serving_default", "widest", "centred").stream()
              .map(key -> model.function(key).rowIndependence().verdict())
              .toList());
      assertTrue(model.function("centred").rowIndependence("y").reason().startsWith("Mean "));
      assertRefused("has the outputs [y]", () -> model.function("centred").rowIndependence("z"));
    }
  }
}
