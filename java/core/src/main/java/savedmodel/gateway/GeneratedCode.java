package savedmodel.gateway;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Supports the classes that {@code gateway codegen} writes. It is public for their sake only: code
 * that was generated once keeps working, and no other code should call it.
 */
public final class GeneratedCode {
  private GeneratedCode() {}

  /** Describes an input or output as it was when the code was generated. */
  public static final class Port {
    private final String name;
    private final TensorSpec.Kind kind;
    private final DataType type;
    private final long @Nullable [] shape;
    private final boolean optional;

    /**
     * Records one input or output.
     *
     * @param name its name in the signature
     * @param kind whether it was dense, ragged or sparse
     * @param type the type of its elements
     * @param shape its sizes, with -1 for an unknown one, or null for an unknown rank
     * @param optional whether a call could leave it out
     */
    public Port(
        String name,
        TensorSpec.Kind kind,
        DataType type,
        long @Nullable [] shape,
        boolean optional) {
      this.name = name;
      this.kind = kind;
      this.type = type;
      this.shape = shape == null ? null : shape.clone();
      this.optional = optional;
    }

    private boolean matches(TensorSpec spec) {
      return spec.kind() == kind
          && spec.dataType() == type
          && Arrays.equals(spec.shape().orElse(null), shape)
          && (spec.optional() || !optional);
    }

    @Override
    public String toString() {
      return TensorSpec.describe(kind, type, shape, optional);
    }
  }

  /**
   * Checks that a model still has the signature that the code was generated from. It may have
   * gained outputs and optional inputs.
   *
   * @param model the model that has been loaded
   * @param key the signature's key
   * @param inputs the inputs that it had
   * @param outputs the outputs that it had
   * @return the function to call
   * @throws GatewayException with a list of the changes, if it no longer fits
   */
  public static SessionFunction function(
      SavedModelBundle model, String key, Port[] inputs, Port[] outputs) {
    List<String> keys = model.signatures().stream().map(Signature::key).toList();
    if (!keys.contains(key)) {
      throw mismatch(key, "it is gone, and the model's signatures are " + keys);
    }
    SessionFunction function = model.function(key);
    List<String> changes = new ArrayList<>();
    for (TensorSpec added : compare("input", inputs, function.signature().inputs(), changes)) {
      if (!added.optional()) {
        changes.add("input \"" + added.name() + "\" is new");
      }
    }
    compare("output", outputs, function.signature().outputs(), changes);
    if (!changes.isEmpty()) {
      throw mismatch(key, String.join("; ", changes));
    }
    return function;
  }

  /** Adds to {@code changes}, and returns the specs that no port is for. */
  private static Iterable<TensorSpec> compare(
      String role, Port[] ports, Map<String, TensorSpec> specs, List<String> changes) {
    Map<String, TensorSpec> left = new LinkedHashMap<>(specs);
    for (Port port : ports) {
      TensorSpec spec = left.remove(port.name);
      if (spec == null || !port.matches(spec)) {
        String change = spec == null ? "is gone" : "was " + port + " and is now " + spec;
        changes.add(role + " \"" + port.name + "\" " + change);
      }
    }
    return left.values();
  }

  private static GatewayException mismatch(String key, String changes) {
    return new GatewayException(
        StatusCode.FAILED_PRECONDITION,
        "The model's signature \""
            + key
            + "\" is not the one that this class was generated from: "
            + changes
            + ". Load the model that it was generated from, or run `gateway codegen` again.");
  }

  /**
   * Makes a tensor of a plain value whose type the compiler has checked.
   *
   * @param name the input's name, for messages
   * @param type the type of the elements
   * @param value a scalar, or nested arrays with as many levels as {@code shape} has sizes
   * @param shape the declared sizes, which are used below an empty array
   * @return the tensor, or null if the value is null
   */
  public static @Nullable Tensor tensor(
      String name, DataType type, @Nullable Object value, long... shape) {
    if (value == null) {
      return null;
    }
    return shape.length == 0
        ? Tensor.scalar(value)
        : NestedArrays.toTensor(name, type, value, shape);
  }

  /**
   * Limits the time of a function's calls.
   *
   * @param function the function
   * @param timeout the limit, or null for none
   * @return the function to call
   */
  public static SessionFunction limited(SessionFunction function, @Nullable Duration timeout) {
    return timeout == null ? function : function.withTimeout(timeout);
  }

  /**
   * Watches a folder, and serves only the versions that fit the generated code.
   *
   * @param loader the folder and the options, which are not changed
   * @param fits it throws if a model does not fit
   * @return the model, for the caller to close
   */
  public static SavedModelBundle watch(
      SavedModelBundle.Loader loader, Consumer<SavedModelBundle> fits) {
    return loader.watch(fits);
  }

  /**
   * Has a model that Java is watching already reject later versions that do not fit.
   *
   * @param model any model
   * @param fits it throws if a model does not fit
   */
  public static void require(SavedModelBundle model, Consumer<SavedModelBundle> fits) {
    if (model.versions.rollout != null) {
      model.versions.rollout.addCheck(fits);
    }
  }

  /**
   * Begins a call whose result has a type of its own. Cancelling a later stage of a future would
   * not reach the call.
   *
   * @param <T> that type
   * @param function what to call
   * @param inputs the values by name
   * @param make what makes one from the outputs
   * @return a future like that of {@link SessionFunction#callAsync(Map)}
   */
  public static <T> CompletableFuture<T> callAsync(
      SessionFunction function, Map<String, ?> inputs, Function<Result, T> make) {
    return function.callAsync(inputs, make);
  }

  /**
   * Gathers the inputs of a call.
   *
   * @param namesAndValues names and values in turn
   * @return the values by name, without those that are null
   */
  public static Map<String, Object> given(@Nullable Object... namesAndValues) {
    Map<String, Object> map = new LinkedHashMap<>();
    for (int i = 0; i < namesAndValues.length; i += 2) {
      if (namesAndValues[i + 1] != null) {
        map.put((String) namesAndValues[i], namesAndValues[i + 1]);
      }
    }
    return map;
  }

  /** Collects the inputs and attributes for one call of an op, on one thread. */
  public static final class Op {
    private final String op;
    private final Map<String, Object> attributes = new LinkedHashMap<>();
    private final Map<String, Object> inputs = new LinkedHashMap<>();

    /**
     * Begins a call.
     *
     * @param op the op's registered name
     */
    public Op(String op) {
      this.op = op;
    }

    /**
     * Sets one attribute.
     *
     * @param name the attribute's name
     * @param value a string, number, boolean or {@link DataType}, or an array or list of those
     * @return this call
     */
    public Op attribute(String name, Object value) {
      attributes.put(name, value);
      return this;
    }

    /**
     * Sets several attributes, as {@link #attribute} does.
     *
     * @param values the values by name
     * @return this call
     */
    public Op attributes(Map<String, Object> values) {
      attributes.putAll(values);
      return this;
    }

    /**
     * Gives an input that is one tensor.
     *
     * @param name the input's name
     * @param value a tensor, or plain data if its type is fixed
     * @param typeAttribute the attribute to set from the first tensor that names it, if any
     * @return this call
     */
    public Op input(String name, Object value, @Nullable String typeAttribute) {
      inputs.put(name, present(name, value));
      if (typeAttribute != null) {
        attributes.putIfAbsent(typeAttribute, ((Tensor) value).dataType());
      }
      return this;
    }

    /**
     * Gives an input that is a list of tensors of one type.
     *
     * @param name the input's name
     * @param values the tensors, or plain data if their type is fixed
     * @param typeAttribute the attribute to set to their type, if any
     * @param lengthAttribute the attribute to set to their number
     * @return this call
     */
    public Op inputs(
        String name, List<?> values, @Nullable String typeAttribute, String lengthAttribute) {
      attributes.putIfAbsent(lengthAttribute, present(name, values).size());
      if (values.isEmpty() && typeAttribute != null && !attributes.containsKey(typeAttribute)) {
        throw GatewayException.invalid(
            "The input \"" + name + "\" of " + op + " is empty. Give it at least one tensor.");
      }
      int index = 0;
      for (Object value : values) {
        input(name + "[" + index++ + "]", value, typeAttribute);
      }
      return this;
    }

    /**
     * Gives an input that is a list of tensors of any types.
     *
     * @param name the input's name
     * @param values the tensors
     * @param typesAttribute the attribute to set to their types
     * @return this call
     */
    public Op mixedInputs(String name, List<? extends Tensor> values, String typesAttribute) {
      List<DataType> types = new ArrayList<>();
      for (Tensor value : present(name, values)) {
        input(name + "[" + types.size() + "]", value, null);
        types.add(value.dataType());
      }
      attributes.putIfAbsent(typesAttribute, types);
      return this;
    }

    private <T> T present(String name, @Nullable T value) {
      if (value == null) {
        throw GatewayException.invalid(
            "The input \"" + name + "\" of " + op + " is null. Give it a value.");
      }
      return value;
    }

    /**
     * Runs the op, and loads its library first if need be.
     *
     * @return the outputs, with those of a list named "x[0]", "x[1]" and so on
     */
    public Result run() {
      return OpCall.run(op, attributes, inputs);
    }
  }

  /**
   * Reads an op's output that is a list of tensors.
   *
   * @param result what {@link Op#run} returned
   * @param name the output's name
   * @return its tensors, in order
   */
  public static List<Tensor> list(Result result, String name) {
    Map<String, Tensor> outputs = result.asMap();
    List<Tensor> tensors = new ArrayList<>();
    while (outputs.containsKey(name + "[" + tensors.size() + "]")) {
      tensors.add(outputs.get(name + "[" + tensors.size() + "]"));
    }
    return List.copyOf(tensors);
  }
}
