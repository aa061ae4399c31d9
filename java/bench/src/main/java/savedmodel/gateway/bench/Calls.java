package savedmodel.gateway.bench;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** Times one call to a model, from plain arrays to plain arrays, on any number of threads. */
@State(Scope.Benchmark)
public class Calls {
  /** A model stays loaded from one run to the next, so that each turn finds it warm. */
  private static final Map<String, Supplier<Object>> STARTED = new HashMap<>();

  /** This is "gateway", or "onnx" with its settings, or else TensorFlow Java's settings. */
  @Param("gateway")
  public String contender;

  /** This is the folder of a {@link Workload}. */
  @Param("")
  public String workload;

  private Supplier<Object> caller;

  /**
   * Loads the model and checks its answer, unless an earlier run has.
   *
   * @throws IOException if the workload cannot be read
   */
  @Setup
  public void start() throws IOException {
    if (!STARTED.containsKey(workload)) {
      STARTED.put(workload, new Workload(Path.of(workload)).start(contender));
    }
    caller = STARTED.get(workload);
  }

  /** {@return the output, which JMH consumes so that the call is not optimised away} */
  @Benchmark
  public Object call() {
    return caller.get();
  }
}
