package savedmodel.gateway;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Wire;

/**
 * Describes what one function of a model takes and gives. It is immutable, and equal to another
 * with the same key, inputs and outputs.
 */
public final class Signature {
  /** This is the key of the signature that {@link SavedModelBundle#call} prefers. */
  public static final String DEFAULT_KEY = "serving_default";

  private final String key;
  private final Map<String, TensorSpec> inputs;
  private final Map<String, TensorSpec> outputs;

  Signature(Wire signature) {
    key = signature.get("key").text();
    inputs = specs(signature.get("inputs"));
    outputs = specs(signature.get("outputs"));
  }

  private static Map<String, TensorSpec> specs(Wire ports) {
    Map<String, TensorSpec> specs = new LinkedHashMap<>();
    for (Wire port : ports.items()) {
      TensorSpec spec = new TensorSpec(port);
      specs.put(spec.name(), spec);
    }
    return Collections.unmodifiableMap(specs);
  }

  /** {@return the name that {@link SavedModelBundle#function} finds it by} */
  public String key() {
    return key;
  }

  /** {@return an unmodifiable map of the inputs, sorted by name} */
  public Map<String, TensorSpec> inputs() {
    return inputs;
  }

  /** {@return an unmodifiable map of the outputs, sorted by name} */
  public Map<String, TensorSpec> outputs() {
    return outputs;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Signature that
        && key.equals(that.key)
        && inputs.equals(that.inputs)
        && outputs.equals(that.outputs);
  }

  @Override
  public int hashCode() {
    return Objects.hash(key, inputs, outputs);
  }

  @Override
  public String toString() {
    return key + inputs + " -> " + outputs;
  }
}
