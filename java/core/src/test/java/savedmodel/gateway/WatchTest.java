package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

/** The twin of tests/watch/test_watch.py, which also covers the policy. */
final class WatchTest extends Watching {
  private final Set<Long> seen = ConcurrentHashMap.newKeySet();
  private volatile boolean done;

  private long callWithoutPause(SavedModelBundle model, boolean byName) {
    float[] x = {3};
    long calls = 0;
    for (; !done; calls++) {
      Result result =
          byName
              ? model.session().runner().feed("x", x).fetch("y").run()
              : model.call(Map.of("x", x));
      long version = result.version().orElseThrow();
      assertEquals(3f * version, result.get("y").toFloatArray()[0]);
      seen.add(version);
    }
    return calls;
  }

  @Test
  void eightThreadsCallThrough50SwapsABrokenVersionAndARollback() throws Exception {
    add(1, false);
    ExecutorService pool = Executors.newCachedThreadPool();
    try (SavedModelBundle model = quick().watch()) {
      List<Future<Long>> callers = new ArrayList<>();
      for (int i = 0; i < 8; i++) {
        boolean byName = i % 2 == 0;
        callers.add(pool.submit(() -> callWithoutPause(model, byName)));
      }
      for (long number = 1; number <= 50; number++) {
        long wanted = number;
        until(() -> seen.contains(wanted));
        add(number + 1, false);
      }
      until(() -> seen.contains(51L));
      add(52, true);
      until(() -> log.stream().anyMatch(line -> line.startsWith("WARNING Version 52 of")));
      assertEquals(OptionalLong.of(51), model.version());
      Files.move(folder.resolve("51"), folder.resolve("withdrawn"));
      until(() -> log.get(log.size() - 1).endsWith("serves version 50 in place of 51."));
      done = true;
      long calls = 0;
      for (Future<Long> caller : callers) {
        calls += caller.get();
      }
      Metrics metrics = model.function("serving_default").metrics();
      assertEquals(
          List.of(calls, 0L, OptionalLong.of(50)),
          List.of(metrics.calls(), metrics.errors(), metrics.version()));
      assertEquals(List.of(51, 52), List.of(seen.size(), log.size()));
    } finally {
      done = true;
      pool.shutdown();
    }
  }

  @Test
  void aNewVersionMayHaveOtherSignaturesAndAPinnedOneStays() throws Exception {
    add(1, false);
    try (SavedModelBundle model = quick().requireCompatible(false).watch();
        SavedModelBundle pinned = quick().watch(1)) {
      SessionFunction function = model.function("serving_default");
      Files.move(draft("basic/counter"), folder.resolve("2"));
      until(() -> !log.isEmpty());
      assertEquals(List.of(1f, 2f, 3f), model.function("weights").call(Map.of()).get("a").toList());
      assertEquals(List.of(1L), function.call(Map.of()).get("count").toList());
      assertEquals(List.of(5f), pinned.call(Map.of("x", List.of(5))).get("y").toList());
    }
  }

  @Test
  void aClosedWatchSaysSoAndOneThatNobodyClosedEnds() throws Exception {
    add(1, false);
    SavedModelBundle closed = SavedModelBundle.watch(folder);
    closed.close();
    closed.close();
    GatewayException refusal =
        assertThrows(GatewayException.class, () -> closed.call(Map.of("x", List.of(1))));
    assertEquals("The model is closed. Load it again to call it.", refusal.getMessage());
    assertEquals(OptionalLong.of(1), quick().watch().version());
    until(
        () -> {
          System.gc();
          return Gateway.stats().equals(new Gateway.Stats(0, 0, 0));
        });
  }

  @Test
  void onlyAFolderOfVersionsCanBeWatched() {
    String message =
        assertThrows(GatewayException.class, () -> SavedModelBundle.watch(folder)).getMessage();
    assertTrue(message.contains("has no version folder"), message);
  }

  @Test
  void warmUpIsReplayedUnlessSwitchedOff() {
    for (boolean replay : new boolean[] {true, false}) {
      try (SavedModelBundle model =
          SavedModelBundle.loader(Models.path("serving/warm/default"))
              .fullWarmUp()
              .warmUp(replay)
              .runOn(RunOn.POOL)
              .load()) {
        assertEquals(
            List.of(replay ? 6f : 1f), model.call(Map.of("x", List.of(1))).get(0).toList());
      }
    }
  }
}
