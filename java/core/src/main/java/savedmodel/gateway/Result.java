package savedmodel.gateway;

import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Holds the outputs of one call, in the Java heap or where the caller asked for them. It needs no
 * closing, outlives its model, and may be passed between threads.
 */
public final class Result implements Iterable<Map.Entry<String, Tensor>> {
  private final List<String> names;
  private final Tensor[] tensors;

  /** This describes the version that made it. It is null if no model did. */
  final @Nullable Layout layout;

  Result(List<String> names, Tensor[] tensors, @Nullable Layout layout) {
    this.names = names;
    this.tensors = tensors;
    this.layout = layout;
  }

  /**
   * Makes a result without a model, for testing the code that reads one. It has no version.
   *
   * @param outputs the tensors by name
   * @return a result with the outputs sorted by name, as a signature's are
   */
  public static Result of(Map<String, ? extends Tensor> outputs) {
    Map<String, Tensor> sorted = new TreeMap<>(Map.copyOf(outputs));
    Tensor[] tensors = sorted.values().toArray(new Tensor[0]);
    return new Result(List.copyOf(sorted.keySet()), tensors, null);
  }

  /** {@return the number of the version folder that made it, if the model came from one} */
  public OptionalLong version() {
    return layout == null ? OptionalLong.empty() : layout.number;
  }

  /**
   * Finds an output by name.
   *
   * @param name a signature's output name, or the name that was fetched
   * @return the output, which may be dense, ragged or sparse
   * @throws GatewayException with the names that there are, if this is not one
   */
  public Tensor get(String name) {
    int index = names.indexOf(name);
    if (index < 0) {
      throw missing("\"" + name + "\"");
    }
    return tensors[index];
  }

  /**
   * Finds an output by position.
   *
   * @param index its place in {@link #names}
   * @return the output, which may be dense, ragged or sparse
   * @throws GatewayException if there is no such place
   */
  public Tensor get(int index) {
    if (index < 0 || index >= tensors.length) {
      throw missing(Integer.toString(index));
    }
    return tensors[index];
  }

  /**
   * Finds an output that is ragged.
   *
   * @param name a signature's output name, or the name that was fetched
   * @return the output
   * @throws GatewayException if there is no such output, or it is not ragged
   */
  public RaggedTensor getRagged(String name) {
    return as(RaggedTensor.class, name);
  }

  /**
   * Finds an output that is sparse.
   *
   * @param name a signature's output name, or the name that was fetched
   * @return the output
   * @throws GatewayException if there is no such output, or it is not sparse
   */
  public SparseTensor getSparse(String name) {
    return as(SparseTensor.class, name);
  }

  private <T extends Tensor> T as(Class<T> wanted, String name) {
    Tensor found = get(name);
    if (wanted.isInstance(found)) {
      return wanted.cast(found);
    }
    String getter = "get" + found.getClass().getSimpleName().replace("Tensor", "");
    throw GatewayException.invalid(
        "Output \""
            + name
            + "\" is a "
            + found
            + ", not a "
            + wanted.getSimpleName()
            + ". Read it with "
            + getter
            + "().");
  }

  private GatewayException missing(String output) {
    return new GatewayException(
        StatusCode.NOT_FOUND,
        "The result has no output "
            + output
            + ". Its outputs are: "
            + String.join(", ", names)
            + ".");
  }

  /** {@return a signature's output names, sorted, or a runner's fetches in the order asked} */
  public List<String> names() {
    return names;
  }

  /** {@return the number of outputs} A ragged or sparse one counts once. */
  public int size() {
    return tensors.length;
  }

  /** {@return an unmodifiable map of the outputs, in the order of {@link #names}} */
  public Map<String, Tensor> asMap() {
    Map<String, Tensor> map = new LinkedHashMap<>();
    for (int i = 0; i < tensors.length; i++) {
      map.put(names.get(i), tensors[i]);
    }
    return Collections.unmodifiableMap(map);
  }

  @Override
  public Iterator<Map.Entry<String, Tensor>> iterator() {
    return asMap().entrySet().iterator();
  }

  @Override
  public String toString() {
    return asMap().toString();
  }
}
