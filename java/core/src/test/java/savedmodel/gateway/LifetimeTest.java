package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The twin of tests/api/test_lifetime.py. */
@Timeout(120)
final class LifetimeTest {
  private final ExecutorService pool = Executors.newCachedThreadPool();

  @AfterEach
  void nothingIsLeft() {
    pool.shutdown();
    assertEquals(new Gateway.Stats(0, 0, 0), Gateway.stats());
  }

  @Test
  void closeWaitsForACallInFlight() throws Exception {
    SavedModelBundle model = Models.load("basic/loop");
    SessionFunction endless = model.function("serving_default").withTimeout(Duration.ofSeconds(1));
    Future<GatewayException> call =
        pool.submit(
            () ->
                assertThrows(
                    GatewayException.class, () -> endless.call(Map.of("n", Long.MAX_VALUE))));
    while (model.function("entered").call(Map.of()).get(0).toIntArray()[0] == 0) {
      Thread.sleep(1);
    }
    model.close();
    assertEquals(0, Gateway.stats().models());
    assertEquals(StatusCode.DEADLINE_EXCEEDED, call.get().code());
  }

  private static StatusCode callUntilRefused(
      SavedModelBundle model, float x, CountDownLatch calls) {
    try {
      while (true) {
        assertArrayEquals(
            new float[] {x / 2 + 2},
            model.call(Map.of("x", new float[] {x})).get(0).toFloatArray());
        calls.countDown();
      }
    } catch (GatewayException e) {
      return e.code();
    }
  }

  @Test
  void eachCallThatRacesWithCloseIsRightOrSaysClosed() throws Exception {
    for (int round = 0; round < 20; round++) {
      SavedModelBundle model = Models.load("basic/half_plus_two");
      CountDownLatch calls = new CountDownLatch(100);
      List<Future<StatusCode>> callers = new ArrayList<>();
      for (float x : new float[] {1, 2, 3, 4}) {
        callers.add(pool.submit(() -> callUntilRefused(model, x, calls)));
      }
      calls.await();
      Future<?> other = pool.submit(model::close);
      model.close();
      other.get();
      for (Future<StatusCode> caller : callers) {
        assertEquals(StatusCode.FAILED_PRECONDITION, caller.get());
      }
    }
  }

  private static Result callAfterTheBundleHasGone() throws InterruptedException {
    SessionFunction function = Models.load("basic/counter").function("serving_default");
    System.gc();
    Thread.sleep(50);
    return function.call(Map.of());
  }

  @Test
  void aModelThatNobodyClosedGoesWithTheLastThingThatCameFromIt() throws InterruptedException {
    Result result = callAfterTheBundleHasGone();
    while (Gateway.stats().handles() > 0 || Gateway.stats().models() > 0) {
      System.gc();
      Thread.sleep(10);
    }
    assertEquals(List.of(1L), result.get("count").toList());
  }

  @Test
  void neitherResultsNorInputsAliasTheWeights() {
    try (SavedModelBundle model = Models.load("basic/counter")) {
      float[] given = {4, 5, 6};
      Arrays.fill(
          model.function("assign").call(Map.of("x", Tensor.of(given))).get(0).toFloatArray(), 0);
      Arrays.fill(given, 0);
      Result read = model.function("weights").call(Map.of());
      Arrays.fill(read.get("a").toFloatArray(), 0);
      assertEquals(List.of(4f, 5f, 6f), read.get("b").toList());
      assertEquals(List.of(4f, 5f, 6f), model.function("weights").call(Map.of()).get("a").toList());
    }
  }
}
