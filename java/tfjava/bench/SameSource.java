import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import org.tensorflow.Result;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.SessionFunction;
import org.tensorflow.Signature;
import org.tensorflow.ndarray.StdArrays;
import org.tensorflow.types.TFloat32;

/**
 * Prints the median microseconds of a call to x / 2 + 2, from a plain array to a plain array. It
 * compiles against TensorFlow Java and against gateway-tfjava.
 */
public final class SameSource {
  private SameSource() {}

  /** Takes the model's folder, and how many seconds to measure. It warms up for as long again. */
  public static void main(String[] args) {
    long nanos = (long) (Double.parseDouble(args[1]) * 1e9);
    try (SavedModelBundle model = SavedModelBundle.load(args[0], "serve")) {
      SessionFunction function = model.function(Signature.DEFAULT_KEY);
      call(function, new float[1]); // The first call builds an executor.
      measure(function, nanos);
      long[] times = measure(function, nanos);
      Arrays.sort(times);
      System.out.printf(Locale.ROOT, "%.2f%n", times[times.length / 2] / 1e3);
    }
  }

  private static float[] call(SessionFunction function, float[] x) {
    try (TFloat32 input = TFloat32.vectorOf(x);
        Result result = function.call(Map.of("x", input))) {
      return StdArrays.array1dCopyOf((TFloat32) result.get("y").orElseThrow());
    }
  }

  /** Returns the nanoseconds of each call, and checks every answer. */
  private static long[] measure(SessionFunction function, long nanos) {
    long[] times = new long[1024];
    int count = 0;
    long deadline = System.nanoTime() + nanos;
    do {
      float[] x = {count % 1000};
      long start = System.nanoTime();
      float[] y = call(function, x);
      long time = System.nanoTime() - start;
      if (y[0] != x[0] / 2 + 2) {
        throw new IllegalStateException("The model gave " + y[0] + " for " + x[0]);
      }
      if (count == times.length) {
        times = Arrays.copyOf(times, 2 * count);
      }
      times[count++] = time;
    } while (System.nanoTime() < deadline);
    return Arrays.copyOf(times, count);
  }
}
