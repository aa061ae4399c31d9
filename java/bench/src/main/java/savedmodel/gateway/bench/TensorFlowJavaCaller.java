package savedmodel.gateway.bench;

import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.tensorflow.Output;
import org.tensorflow.Result;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.Session;
import org.tensorflow.Tensor;
import org.tensorflow.TensorFlow;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.StdArrays;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.proto.ConfigProto;
import org.tensorflow.proto.OptimizerOptions;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TInt32;
import org.tensorflow.types.TInt64;
import org.tensorflow.types.TString;

/**
 * Calls a workload's model through TensorFlow Java at its quickest: by a runner, with the names
 * resolved beforehand. Any thread may run the call. The model stays open until the process ends.
 */
final class TensorFlowJavaCaller {
  private TensorFlowJavaCaller() {}

  private static ConfigProto config(String settings) {
    ConfigProto.Builder config = ConfigProto.newBuilder();
    if (settings.contains("caller")) {
      config.setInterOpParallelismThreads(-1);
    }
    if (settings.contains("one-thread")) {
      config.setIntraOpParallelismThreads(1);
    }
    if (settings.contains("xla")) {
      config
          .getGraphOptionsBuilder()
          .getOptimizerOptionsBuilder()
          .setGlobalJitLevel(OptimizerOptions.GlobalJitLevel.ON_1)
          .setCpuGlobalJit(true);
    }
    return config.build();
  }

  static Supplier<Object> of(Workload work, String settings) {
    System.getProperty("libraries", "").lines().forEach(TensorFlow::loadLibrary);
    SavedModelBundle model =
        SavedModelBundle.loader(work.model).withConfigProto(config(settings)).load();
    List<Output<?>> feeds =
        work.inputs.stream().<Output<?>>map(input -> model.graph().output(input.feed)).toList();
    List<Output<?>> fetches =
        Arrays.stream(work.fetches).<Output<?>>map(model.graph()::output).toList();
    return () -> {
      Session.Runner runner = model.session().runner();
      Tensor[] inputs = new Tensor[feeds.size()];
      for (int i = 0; i < inputs.length; i++) {
        inputs[i] = tensor(work.inputs.get(i));
        runner.feed(feeds.get(i), inputs[i]);
      }
      for (Output<?> fetch : fetches) {
        runner.fetch(fetch);
      }
      try (Result result = runner.run()) {
        for (int i = 1; i < result.size(); i++) {
          plain(result.get(i));
        }
        return plain(result.get(0));
      } finally {
        for (Tensor input : inputs) {
          input.close();
        }
      }
    };
  }

  private static Tensor tensor(Input input) {
    if (input.texts != null) {
      return TString.vectorOf(input.texts);
    }
    Shape shape = Shape.of(input.shape);
    return input.ints == null
        ? TFloat32.tensorOf(shape, DataBuffers.of(input.floats, true, false))
        : TInt32.tensorOf(shape, DataBuffers.of(input.ints, true, false));
  }

  private static Object plain(Tensor tensor) {
    int size = (int) tensor.shape().size();
    if (tensor instanceof TFloat32) {
      float[] values = new float[size];
      tensor.asRawTensor().data().asFloats().read(values);
      return values;
    }
    if (tensor instanceof TInt64) {
      long[] values = new long[size];
      tensor.asRawTensor().data().asLongs().read(values);
      return values;
    }
    return StdArrays.array1dCopyOf((TString) tensor, String.class);
  }
}
