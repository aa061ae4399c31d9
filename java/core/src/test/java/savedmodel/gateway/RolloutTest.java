package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** The twin of tests/watch/test_rollouts.py. */
final class RolloutTest extends Watching {
  private static final Map<String, Object> ONE = Map.of("x", List.of(1));

  private static void assertHas(String words, String text) {
    assertTrue(text.contains(words), text);
  }

  private static void assertRefused(String words, Executable step) {
    assertHas(words, assertThrows(GatewayException.class, step).getMessage());
  }

  @Test
  void theStatusAndTheListenersFollowSwapsAndRejections() throws Exception {
    add(1, false);
    Instant start = Instant.now();
    BlockingQueue<RolloutEvent> events = new LinkedBlockingQueue<>();
    SavedModelBundle model = quick().watch();
    try (model) {
      model.addListener(
          event -> {
            throw new AssertionError("the listener's own");
          });
      model.addListener(events::add);
      add(2, false);
      RolloutEvent swap = events.take();
      assertEquals(
          List.of(RolloutEvent.Kind.SWAPPED, 2L, OptionalLong.of(1), Optional.empty()),
          List.of(swap.kind(), swap.version(), swap.previous(), swap.reason()));
      add(3, true);
      RolloutEvent rejection = events.take();
      ModelStatus status = model.status();
      assertEquals(
          Map.of(rejection.version(), rejection.reason().orElseThrow()), status.rejected());
      assertEquals(
          List.of(OptionalLong.of(2), 1L, 1L),
          List.of(status.version(), status.swaps(), status.rejections()));
      assertTrue(
          start.isBefore(status.since())
              && status.since().isBefore(status.lastRead().orElseThrow()));
      assertHas("UTC\nRejected version 3: Model", status.toString());
      assertHas("the listener's own", log.toString());
      model.pin(1);
    }
    assertEquals(1, events.take().version());
    assertRefused("is closed", model::status);
    assertRefused("is closed", model::unpin);
  }

  @Test
  void aListenerMayRollBackAndDoesNotKeepItsModelAlive() throws Exception {
    rollBackFromAListener();
    until(
        () -> {
          System.gc();
          return Gateway.stats().handles() == 0;
        });
  }

  private void rollBackFromAListener() throws Exception {
    add(1, false);
    SavedModelBundle model = quick().watch();
    BlockingQueue<Long> pins = new LinkedBlockingQueue<>();
    model.addListener(event -> pins.add(event.version() == 2 ? model.rollBack() : 0));
    add(2, false);
    assertEquals(List.of(1L, 1L), List.of(pins.take(), model.version().getAsLong()));
    assertRefused("has no version 9", () -> model.pin(9));
    assertEquals(OptionalLong.of(1), model.status().pinned());
  }

  @Test
  void aCheckRejectsByThrowingAndIsRepeatedOnlyIfMemoryRanOut() throws Exception {
    List<Float> tries = new CopyOnWriteArrayList<>();
    for (long number = 1; number <= 3; number++) {
      add(number, false);
    }
    SavedModelBundle.Loader loader =
        quick()
            .withCheck(
                candidate -> {
                  float factor = candidate.call(ONE).get("y").toFloatArray()[0];
                  tries.add(factor);
                  if (tries.size() == 2) {
                    throw new OutOfMemoryError();
                  }
                  assertTrue(factor < 3, "too large");
                });
    try (SavedModelBundle model = loader.watch()) {
      until(() -> model.version().getAsLong() == 2);
      assertEquals(List.of(3f, 2f, 1f, 2f), tries);
      assertHas(
          "failed its check: org.opentest4j.AssertionFailedError: too large",
          model.status().toString());
      assertEquals(0, model.function("serving_default").metrics().calls());
    }
    assertRefused("failed its check", loader::load);
    assertRefused("failed its check", () -> loader.watch(3));
  }

  @Test
  void aCheckThatNeverEndsIsInterruptedAtTheLimit() throws Exception {
    add(1, false);
    SavedModelBundle.load(folder).close(); // so that the limit need not cover Python's start
    SavedModelBundle.Loader loader =
        quick()
            .withLoadTimeout(Duration.ofSeconds(2))
            .withCheck(
                candidate -> {
                  if (candidate.version().getAsLong() == 2) {
                    assertThrows(InterruptedException.class, () -> Thread.sleep(Long.MAX_VALUE));
                  }
                });
    try (SavedModelBundle model = loader.watch()) {
      add(2, false);
      assertRefused("given up at its time limit of 2 s", () -> model.pin(2));
      assertEquals(OptionalLong.of(1), model.version());
    }
  }

  @Test
  void anIncompatibleVersionIsRejected() throws Exception {
    add(1, false);
    try (SavedModelBundle model = quick().watch()) {
      Files.move(draft("basic/counter"), folder.resolve("2"));
      until(() -> model.status().rejected().keySet().equals(Set.of(2L)));
      assertHas("input \"x\" is gone; output \"y\" is gone", model.status().toString());
    }
  }

  @Test
  void callsWaitOutAGapAndARejectionBringsTheOldVersionBack() throws Exception {
    add(1, false);
    CompletableFuture<Boolean> reached = new CompletableFuture<>();
    CompletableFuture<Boolean> verdict = new CompletableFuture<>();
    SavedModelBundle.Loader loader =
        quick()
            .unloadFirst()
            .withCheck(
                next ->
                    assertTrue(
                        next.version().getAsLong() == 1
                            || (reached.complete(true) && verdict.join())));
    try (SavedModelBundle model = loader.watch()) {
      add(2, false);
      reached.join();
      SessionFunction function = model.function("serving_default");
      assertFalse(model.status().isServing());
      assertEquals(List.of(1L, 1), List.of(Gateway.stats().models(), model.signatures().size()));
      SessionFunction limited = function.withTimeout(Duration.ofMillis(20));
      assertRefused("deadline of 20 ms", () -> limited.call(ONE));
      assertHas(
          "deadline of 20 ms", limited.callAsync(ONE).handle((result, e) -> e.getMessage()).join());
      assertTrue(model.callAsync(ONE).cancel(true));

      float[] array = {3};
      List<Float> list = new ArrayList<>(List.of(3f));
      Tensor direct = Tensor.of(DataType.FLOAT32, Tensor.allocateDirect(4).putFloat(0, 3));
      List<CompletableFuture<Result>> waiting = new ArrayList<>();
      for (Object x : List.of(array, list, Tensor.of(array), direct)) {
        waiting.add(model.callAsync(Map.of("x", x)));
      }
      array[0] = 100;
      list.clear();
      waiting.add(CompletableFuture.supplyAsync(() -> model.call(Map.of("x", List.of(3)))));
      until(() -> function.metrics().inFlight() == 5);
      verdict.complete(false);
      for (CompletableFuture<Result> call : waiting) {
        assertEquals(List.of(3f), call.join().get("y").toList());
      }
      Metrics metrics = function.metrics();
      assertEquals(
          List.of(8L, 2L, 1L, 0L),
          List.of(
              metrics.calls(),
              metrics.errors(StatusCode.DEADLINE_EXCEEDED),
              metrics.errors(StatusCode.CANCELLED),
              metrics.inFlight()));
    }
  }

  @Test
  void aModelThatIsNotWatchedHasAStatusAndCannotBePinned() {
    try (SavedModelBundle model = SavedModelBundle.load(Models.path("basic/versions"))) {
      assertTrue(model.status().toString().matches("Serving version 10 since .* UTC"));
      assertRefused("is not watched", model::rollBack);
    }
  }
}
