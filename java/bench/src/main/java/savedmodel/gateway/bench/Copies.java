package savedmodel.gateway.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.Map;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import savedmodel.gateway.DataType;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.Tensor;

/**
 * Times 100 MB, and a million strings, through a model that returns its input. For comparison, it
 * also times two plain copies of each.
 */
@State(Scope.Benchmark)
public class Copies {
  private static final float[] FLOATS = new float[25_000_000];
  private static final String[] TEXTS = new String[1_000_000];
  private static final Tensor DIRECT =
      Tensor.of(DataType.FLOAT32, Tensor.allocateDirect(4 * FLOATS.length));
  private static final float[] OUTPUT = new float[FLOATS.length];

  static {
    Arrays.setAll(TEXTS, i -> "string number " + i);
  }

  /** This is the folder of the model that returns its input. */
  @Param("")
  public String workload;

  private SavedModelBundle model;

  /** Takes a reference to the model, outside the timed part. */
  @Setup
  public void load() {
    model = SavedModelBundle.load(workload);
  }

  /** Closes the reference to the model. */
  @TearDown
  public void close() {
    model.close();
  }

  /** {@return the floats, fed from an array and fetched into a new one} */
  @Benchmark
  public Object floats() {
    return model.function("float32").call(Map.of("x", FLOATS)).get(0).toFloatArray();
  }

  /** {@return the result of feeding a direct buffer, and fetching into an array that exists} */
  @Benchmark
  public Object floatsInPlace() {
    return model.function("float32").call(Map.of("x", DIRECT), Map.of("y", OUTPUT));
  }

  /** {@return two copies of the floats, made without a model} */
  @Benchmark
  public Object floatsCopied() {
    return new float[][] {FLOATS.clone(), FLOATS.clone()};
  }

  /** {@return the strings, after they have been through the model} */
  @Benchmark
  public Object strings() {
    return model.function("string").call(Map.of("x", TEXTS)).get(0).toStringArray();
  }

  /** {@return the strings, encoded and decoded without a model} */
  @Benchmark
  public Object stringsCopied() {
    byte[][] bytes = new byte[TEXTS.length][];
    Arrays.setAll(bytes, i -> TEXTS[i].getBytes(UTF_8));
    String[] back = new String[TEXTS.length];
    Arrays.setAll(back, i -> new String(bytes[i], UTF_8));
    return back;
  }
}
