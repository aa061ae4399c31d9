package savedmodel.gateway.micrometer;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import savedmodel.gateway.SavedModelBundle;

@EnabledIfSystemProperty(named = "gateway.process", matches = "child")
final class RestartTest {
  @Test
  @Timeout(120)
  void countersCarryOnInANewProcess() throws InterruptedException {
    MeterRegistry registry = new SimpleMeterRegistry();
    Map<String, ?> four = Map.of("x", List.of(4));
    try (SavedModelBundle model =
        SavedModelBundle.load(Path.of(System.getProperty("models"), "basic/half_plus_two"))) {
      new ModelMetrics("m", model).bindTo(registry);
      FunctionCounter calls =
          registry.get("savedmodel.calls").tag("signature", "serving_default").functionCounter();
      model.call(four);
      model.call(four);
      assertEquals(2, calls.count());

      ProcessHandle.current().children().forEach(ProcessHandle::destroyForcibly);
      while (model.status().isServing()) {
        Thread.sleep(1);
      }
      assertEquals(2, calls.count());
      model.call(four);
      assertEquals(1, model.function("serving_default").metrics().calls());
      assertEquals(3, calls.count());
    }
  }
}
