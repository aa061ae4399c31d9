package savedmodel.gateway.bench;

import java.util.HashMap;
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

  private static Tensor tensor(Input input) {
    if (input.texts != null) {
      return Tensor.of(input.texts);
    }
    return input.ints == null
        ? Tensor.of(input.floats, input.shape)
        : Tensor.of(input.ints, input.shape);
  }

  static Map<String, Tensor> inputs(Workload work) {
    if (work.inputs.size() == 1) {
      return Map.of(work.inputs.get(0).name, tensor(work.inputs.get(0)));
    }
    Map<String, Tensor> inputs = new HashMap<>();
    work.inputs.forEach(input -> inputs.put(input.name, tensor(input)));
    return inputs;
  }

  static Supplier<Object> of(Workload work) {
    return of(work, SavedModelBundle.load(work.model));
  }

  static Supplier<Object> of(Workload work, SavedModelBundle model) {
    return () -> {
      Tensor output = model.call(inputs(work)).get(0);
      Tensor flat = output instanceof RaggedTensor ragged ? ragged.flatValues() : output;
      return switch (flat.dataType()) {
        case FLOAT32 -> flat.toFloatArray();
        case INT64 -> flat.toLongArray();
        default -> flat.toStringArray();
      };
    };
  }
}
