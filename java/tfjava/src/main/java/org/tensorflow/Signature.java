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
 * Describes what one function of a model takes and gives, as its {@code SignatureDef} states it. It
 * never changes, and can still be read once the model is closed.
 */
public class Signature {
  /** A call that names no signature prefers the one with this key. */
  public static final String DEFAULT_KEY = "serving_default";

  /** Describes one input or output of a signature. */
  public static class TensorDescription {
    /**
     * This is its name in the graph. It is empty for a ragged or sparse tensor, which has a name
     * for each part.
     */
    public final String name;

    /** This is the type of its elements, which a feed must have exactly. */
    public final DataType dataType;

    /**
     * This is its declared shape, with -1 for a size that may vary. An unknown rank reads as a
     * scalar.
     */
    public final Shape shape;

    /**
     * Keeps the three values, without checking them against any graph.
     *
     * @param dataType the type of the elements
     * @param shape the sizes, with -1 for one that may vary
     * @param name the name in the graph, such as "x:0"
     */
    public TensorDescription(DataType dataType, Shape shape, String name) {
      this.dataType = dataType;
      this.shape = shape;
      this.name = name;
    }
  }

  /** Names some tensors of a graph, so that a session can run them by key. Use it on one thread. */
  public static class Builder {
    private final SignatureDef.Builder definition = SignatureDef.newBuilder();
    private String key = DEFAULT_KEY;

    /** Begins a signature with the default key and no tensors. */
    public Builder() {}

    /**
     * Replaces the signature's key.
     *
     * @param key a name that is not empty
     * @return this builder
     */
    public Builder key(String key) {
      if (key == null || key.isEmpty()) {
        throw new IllegalArgumentException("A signature's key must not be null or empty.");
      }
      this.key = key;
      return this;
    }

    /**
     * Sets the kind of request that the signature serves.
     *
     * @param methodName such as "tensorflow/serving/predict", or null for none
     * @return this builder
     */
    @SuppressWarnings("exports") // See module-info.java on JSpecify.
    public Builder methodName(@Nullable String methodName) {
      definition.setMethodName(methodName == null ? "" : methodName);
      return this;
    }

    /**
     * Adds an input.
     *
     * @param inputName a key that no other input has
     * @param input the tensor to feed
     * @return this builder
     */
    public Builder input(String inputName, Operand<?> input) {
      definition.putInputs(unused(inputName, definition.getInputsMap()), info(input.asOutput()));
      return this;
    }

    /**
     * Adds an output.
     *
     * @param outputName a key that no other output has
     * @param output the tensor to fetch
     * @return this builder
     */
    public Builder output(String outputName, Operand<?> output) {
      definition.putOutputs(
          unused(outputName, definition.getOutputsMap()), info(output.asOutput()));
      return this;
    }

    /** {@return the signature as it is now} */
    public Signature build() {
      return new Signature(key, definition.build());
    }

    private static String unused(String key, Map<String, TensorInfo> taken) {
      if (taken.containsKey(key)) {
        throw new IllegalArgumentException(
            "The key \"" + key + "\" is taken. Give each tensor a key of its own.");
      }
      return key;
    }

    private static TensorInfo info(Output<?> output) {
      return output.node().info(output.index());
    }
  }

  /** {@return a builder of a signature with the default key} */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * {@return a builder of a signature}
   *
   * @param name both its key and its method's name
   */
  public static Builder builder(String name) {
    return new Builder().key(name).methodName(name);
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

  /** {@return the name it was exported under, which {@link SavedModelBundle#function} takes} */
  public String key() {
    return key;
  }

  /**
   * {@return the kind of request it serves, such as "tensorflow/serving/predict", or null if unset}
   */
  @SuppressWarnings("exports") // See module-info.java on JSpecify.
  public @Nullable String methodName() {
    return definition.getMethodName().isEmpty() ? null : definition.getMethodName();
  }

  /** {@return the sorted keys that a call's arguments go by, which are not names in the graph} */
  public Set<String> inputNames() {
    return inputs.keySet();
  }

  /** {@return the sorted keys of a call's result, which are not names in the graph} */
  public Set<String> outputNames() {
    return outputs.keySet();
  }

  /** {@return each input by its key, sorted, in a map that cannot be changed} */
  public Map<String, TensorDescription> getInputs() {
    return inputs;
  }

  /** {@return each output by its key, sorted, in a map that cannot be changed} */
  public Map<String, TensorDescription> getOutputs() {
    return outputs;
  }

  /**
   * {@return the key and the method, and a line with the type and shape of each input and output}
   */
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
