package savedmodel.gateway.bench;

import java.util.Map;
import java.util.function.Supplier;
import savedmodel.gateway.RaggedTensor;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.Tensor;

/**
 * Calls a workload's model through the gateway, with no settings given. Any thread may run the
 * call. A model that it loads itself stays open until the process ends.
 */
final class GatewayCaller {
  private GatewayCaller() {}

  static Supplier<Object> of(Workload work) {
    return of(work, SavedModelBundle.load(work.model));
  }

  static Supplier<Object> of(Workload work, SavedModelBundle model) {
    return () -> {
      Tensor input =
          work.texts == null ? Tensor.of(work.floats, work.shape) : Tensor.of(work.texts);
      Tensor output = model.call(Map.of(work.input, input)).get(0);
      Tensor flat = output instanceof RaggedTensor ragged ? ragged.flatValues() : output;
      return switch (flat.dataType()) {
        case FLOAT32 -> flat.toFloatArray();
        case INT64 -> flat.toLongArray();
        default -> flat.toStringArray();
      };
    };
  }
}
