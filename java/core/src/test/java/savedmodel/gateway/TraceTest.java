package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;

/** The twin of tests/api/test_profiling.py, with the flight recorder. */
final class TraceTest extends Watching {
  @Test
  void aTraceHasTheAnswerAndEachTurnOfALoopAndOutlivesItsModel() throws Exception {
    List<Trace> traces;
    try (SavedModelBundle model = SavedModelBundle.load(Models.path("basic/loop"))) {
      SessionFunction function = model.function("serving_default");
      traces =
          List.of(
              function.trace(Map.of("n", 37)),
              function.withTimeout(Duration.ofMinutes(1)).trace(Map.of("n", 37)),
              model.session().runner().feed("n", 37).fetch("i").trace());
      assertThrows(GatewayException.class, () -> function.trace(Map.of("n", "text")));
    }
    for (Trace trace : traces) {
      assertEquals(List.of(37L), trace.result().get("i").toList());
      assertTrue(trace.toString().contains("%  Less x38\n"), trace.toString());
      trace.save(folder.resolve("trace.json"));
      assertEquals(
          38 + 1,
          Files.readString(folder.resolve("trace.json")).split("\"name\": \"Less\"", -1).length);
    }
  }

  private static String shown(RecordedEvent event) {
    Stream<String> fields =
        Stream.of("version", "previous", "signature", "failure").filter(event::hasField);
    return event.getEventType().getName() + fields.map(event::<Object>getValue).toList();
  }

  @Test
  void theFlightRecorderGetsLoadsSwapsAndCallsOverItsThreshold() throws Exception {
    Files.createSymbolicLink(folder.resolve("1"), Models.path("basic/loop"));
    try (Recording recording = new Recording()) {
      recording.enable("savedmodel.SlowCall").withThreshold(Duration.ofSeconds(1));
      recording.start();
      SavedModelBundle.load(folder).close();
      try (SavedModelBundle model = quick().watch()) {
        model.call(Map.of("n", 1));
        Files.createSymbolicLink(folder.resolve("2"), Models.path("basic/loop"));
        until(() -> model.version().getAsLong() == 2);
        SessionFunction limited =
            model.function("serving_default").withTimeout(Duration.ofMillis(1100));
        Map<String, Long> endless = Map.of("n", Long.MAX_VALUE);
        var future = limited.callAsync(endless);
        assertThrows(GatewayException.class, () -> limited.call(endless));
        assertThrows(RuntimeException.class, future::join);
      }
      recording.dump(folder.resolve("events.jfr"));
    }
    List<RecordedEvent> events =
        RecordingFile.readAllEvents(folder.resolve("events.jfr")).stream()
            .filter(event -> event.getEventType().getName().startsWith("savedmodel."))
            .toList();
    assertEquals(
        List.of(
            "savedmodel.Load[1, null]",
            "savedmodel.Load[1, null]",
            "savedmodel.Load[2, null]",
            "savedmodel.SlowCall[2, serving_default, DEADLINE_EXCEEDED]",
            "savedmodel.SlowCall[2, serving_default, DEADLINE_EXCEEDED]",
            "savedmodel.Swap[2, 1]"),
        events.stream().map(TraceTest::shown).sorted().toList());
    events.forEach(
        event -> assertEquals(folder.getFileName().toString(), event.getString("model")));
  }

  @Test
  void aLoadThatFailsIsRecordedUnderTheModelsName() throws Exception {
    GatewayException failure;
    try (Recording recording = new Recording()) {
      recording.start();
      failure =
          assertThrows(GatewayException.class, () -> SavedModelBundle.load(folder + "/ranker/"));
      recording.dump(folder.resolve("events.jfr"));
    }
    assertEquals(
        List.of(List.of("ranker", failure.getMessage())),
        RecordingFile.readAllEvents(folder.resolve("events.jfr")).stream()
            .filter(event -> event.getEventType().getName().equals("savedmodel.Load"))
            .map(event -> List.of(event.getString("model"), event.getString("failure")))
            .toList());
  }
}
