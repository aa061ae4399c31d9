package org.tensorflow;

import static java.util.stream.Collectors.joining;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.proto.DataType;
import org.tensorflow.proto.SignatureDef;
import org.tensorflow.proto.TensorInfo;
import org.tensorflow.proto.TensorShapeProto;

/**
 * What one function of a model takes and gives, as its {@code SignatureDef} states it. Names are
 * sorted.
 */
public class Signature {
  public static final String DEFAULT_KEY = "serving_default";

  /** One input or output. */
  public static class TensorDescription {
    /** In the graph. Empty for a ragged or sparse tensor, which has a name for each part. */
    public final String name;

    public final DataType dataType;
    public final Shape shape;

    public TensorDescription(DataType dataType, Shape shape, String name) {
      this.dataType = dataType;
      this.shape = shape;
      this.name = name;
    }
  }

  private final String key;
  private final SignatureDef definition;
  private final Map<String, TensorDescription> inputs;
  private final Map<String, TensorDescription> outputs;

  Signature(String key, SignatureDef definition) {
    this.key = key;
    this.definition = definition;
    inputs = describe(definition.getInputsMap());
    outputs = describe(definition.getOutputsMap());
  }

  private static Map<String, TensorDescription> describe(Map<String, TensorInfo> infos) {
    Map<String, TensorDescription> described = new TreeMap<>();
    infos.forEach(
        (key, info) -> {
          Shape shape = Shape.of(sizes(info).stream().mapToLong(Long::longValue).toArray());
          described.put(key, new TensorDescription(info.getDtype(), shape, info.getName()));
        });
    return Collections.unmodifiableMap(described);
  }

  private static List<Long> sizes(TensorInfo info) {
    return info.getTensorShape().getDimList().stream().map(TensorShapeProto.Dim::getSize).toList();
  }

  public String key() {
    return key;
  }

  /** Null if it has none. */
  @SuppressWarnings("exports") // See module-info.java on JSpecify.
  public @Nullable String methodName() {
    return definition.getMethodName().isEmpty() ? null : definition.getMethodName();
  }

  public Set<String> inputNames() {
    return inputs.keySet();
  }

  public Set<String> outputNames() {
    return outputs.keySet();
  }

  public Map<String, TensorDescription> getInputs() {
    return inputs;
  }

  public Map<String, TensorDescription> getOutputs() {
    return outputs;
  }

  @Override
  public String toString() {
    return "Signature for \""
        + key
        + "\":\n"
        + (methodName() == null ? "" : "\tMethod: \"" + methodName() + "\"\n")
        + section("Inputs", definition.getInputsMap())
        + section("Outputs", definition.getOutputsMap());
  }

  private static String section(String title, Map<String, TensorInfo> infos) {
    StringBuilder text = new StringBuilder(infos.isEmpty() ? "" : "\t" + title + ":\n");
    new TreeMap<>(infos)
        .forEach(
            (key, info) -> {
              String shape = sizes(info).stream().map(String::valueOf).collect(joining(", "));
              text.append(
                  String.format("\t\t\"%s\": dtype=%s, shape=(%s)\n", key, info.getDtype(), shape));
            });
    return text.toString();
  }
}
