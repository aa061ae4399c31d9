package savedmodel.gateway.bench;

import ai.onnxruntime.NodeInfo;
import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.TensorInfo;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import savedmodel.gateway.Result;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.Tensor;

/**
 * Calls the ONNX form of a workload's model through ONNX Runtime, with all its optimisations. Any
 * thread may run the call. The session stays open until the process ends.
 */
final class OnnxCaller {
  private static final OrtEnvironment ENVIRONMENT = OrtEnvironment.getEnvironment();

  private final OrtSession session;
  private final List<NodeInfo> taken;

  private OnnxCaller(String settings) throws OrtException {
    ENVIRONMENT.setTelemetry(false);
    OrtSession.SessionOptions options = new OrtSession.SessionOptions();
    options.setOptimizationLevel(OrtSession.SessionOptions.OptLevel.ALL_OPT);
    options.setIntraOpNumThreads(
        settings.contains("one-thread") ? 1 : Runtime.getRuntime().availableProcessors());
    session = ENVIRONMENT.createSession(System.getProperty("onnx"), options);
    taken = List.copyOf(session.getInputInfo().values());
  }

  private float[] run(Map<String, OnnxTensor> inputs) throws OrtException {
    try (OrtSession.Result result = session.run(inputs)) {
      return ((OnnxTensor) result.get(0)).getFloatBuffer().array();
    } finally {
      OnnxValue.close(inputs);
    }
  }

  private float[] ofFloats(String name, float[] values, long[] shape) throws OrtException {
    return run(Map.of(name, OnnxTensor.createTensor(ENVIRONMENT, FloatBuffer.wrap(values), shape)));
  }

  /** MiniLM's export gives a vector for each token, so this takes their mean, as its users do. */
  private float[] ofTokens(int[] ids, int[] mask, int[] types, long[] shape) throws OrtException {
    Map<String, OnnxTensor> inputs = new HashMap<>();
    Map<String, int[]> given =
        Map.of("input_ids", ids, "attention_mask", mask, "token_type_ids", types);
    for (NodeInfo input : taken) {
      int[] values = given.get(input.getName());
      inputs.put(
          input.getName(),
          ((TensorInfo) input.getInfo()).type == OnnxJavaType.INT32
              ? OnnxTensor.createTensor(ENVIRONMENT, IntBuffer.wrap(values), shape)
              : OnnxTensor.createTensor(
                  ENVIRONMENT,
                  LongBuffer.wrap(Arrays.stream(values).asLongStream().toArray()),
                  shape));
    }
    float[] hidden = run(inputs);
    if (session.getOutputNames().contains("logits")) {
      return hidden;
    }
    int length = (int) shape[1];
    int width = hidden.length / ids.length;
    float[] means = new float[(int) shape[0] * width];
    for (int row = 0; row < shape[0]; row++) {
      int count = Arrays.stream(mask, row * length, (row + 1) * length).sum();
      for (int token = row * length; token < row * length + count; token++) {
        for (int i = 0; i < width; i++) {
          means[row * width + i] += hidden[token * width + i] / count;
        }
      }
    }
    return means;
  }

  private float[] ofText(SavedModelBundle tokenizer, Input input) throws OrtException {
    Result tokens = tokenizer.call(Map.of(input.name, Tensor.of(input.texts)));
    Tensor ids = tokens.get("ids");
    int[] mask = tokens.get("mask").toIntArray();
    return ofTokens(ids.toIntArray(), mask, new int[mask.length], ids.shape());
  }

  private float[] ofNumbers(Workload work) throws OrtException {
    Input first = work.inputs.get(0);
    return first.ints == null
        ? ofFloats(first.name, first.floats, first.shape)
        : ofTokens(first.ints, work.inputs.get(1).ints, work.inputs.get(2).ints, first.shape);
  }

  /** Makes one session, for any workloads of numbers. */
  static Function<Workload, Object> ofAny(String settings) {
    OnnxCaller caller = unchecked(() -> new OnnxCaller(settings));
    return work -> unchecked(() -> caller.ofNumbers(work));
  }

  /** Makes one session, for one input of that shape. */
  static Function<float[], float[]> forFloats(String settings, String name, long... shape) {
    OnnxCaller caller = unchecked(() -> new OnnxCaller(settings));
    return values -> unchecked(() -> caller.ofFloats(name, values, shape));
  }

  /** Makes one session, for padded tokens. Their types may be left out. */
  static Function<Map<String, Tensor>, float[]> forTokens(String settings) {
    OnnxCaller caller = unchecked(() -> new OnnxCaller(settings));
    return given -> {
      Tensor ids = given.get("input_ids");
      Tensor types = given.get("token_type_ids");
      int[] mask = given.get("attention_mask").toIntArray();
      int[] stated = types == null ? new int[mask.length] : types.toIntArray();
      return unchecked(() -> caller.ofTokens(ids.toIntArray(), mask, stated, ids.shape()));
    };
  }

  static Supplier<Object> of(Workload work, String settings) {
    Input first = work.inputs.get(0);
    SavedModelBundle tokenizer =
        first.texts == null ? null : SavedModelBundle.load(System.getProperty("tokenizer"));
    OnnxCaller caller = unchecked(() -> new OnnxCaller(settings));
    if (tokenizer != null) {
      return () -> unchecked(() -> caller.ofText(tokenizer, first));
    }
    return () -> unchecked(() -> caller.ofNumbers(work));
  }

  /** Stands for a step that ONNX Runtime may fail. */
  private interface Step<T> {
    T take() throws OrtException;
  }

  private static <T> T unchecked(Step<T> step) {
    try {
      return step.take();
    } catch (OrtException e) {
      throw new IllegalStateException(e);
    }
  }
}
