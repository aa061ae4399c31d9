package savedmodel.gateway.bench;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.tensorflow.Result;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.Tensor;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TInt32;
import org.tensorflow.types.TString;
import savedmodel.gateway.DataType;

/** Calls a text model through TensorFlow Java's API, which gateway-tfjava is to provide. */
final class BridgeCaller {
  private BridgeCaller() {}

  private static Tensor converted(savedmodel.gateway.Tensor given) {
    return given.dataType() == DataType.STRING
        ? TString.vectorOf(given.toStringArray())
        : TInt32.tensorOf(Shape.of(given.shape()), DataBuffers.of(given.toIntArray(), true, false));
  }

  static Function<Map<String, savedmodel.gateway.Tensor>, float[]> of(String path) {
    SavedModelBundle model = SavedModelBundle.load(path, "serve");
    return given -> {
      Map<String, Tensor> inputs = new HashMap<>();
      given.forEach((name, tensor) -> inputs.put(name, converted(tensor)));
      try (Result result = model.call(inputs)) {
        TFloat32 output = (TFloat32) result.get(0);
        float[] answer = new float[(int) output.size()];
        output.copyTo(DataBuffers.of(answer, false, false));
        return answer;
      } finally {
        inputs.values().forEach(Tensor::close);
      }
    };
  }
}
