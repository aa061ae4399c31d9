package org.tensorflow;

import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.tensorflow.proto.RunMetadata;

/**
 * Gives the outputs of a run, by position and by the name that was fetched or the signature's key.
 *
 * <p>Its tensors are copies on the Java heap, so they outlive the model. It has no lock.
 */
public final class Result implements AutoCloseable, Iterable<Map.Entry<String, Tensor>> {
  private final List<String> names;
  private final List<Tensor> tensors;
  private final Optional<RunMetadata> metadata;
  private boolean closed;

  Result(List<String> names, List<Tensor> tensors, Optional<RunMetadata> metadata) {
    this.metadata = metadata;
    this.names = names;
    this.tensors = tensors;
  }

  /**
   * {@return one output, which can be cast to its type, such as {@code TFloat32}}
   *
   * @param index its place among the fetches, or among a signature's sorted output keys
   * @throws IllegalStateException if this result is closed
   */
  public Tensor get(int index) {
    requireOpen();
    return tensors.get(index);
  }

  /**
   * {@return the output of that name, or nothing if the run had none}
   *
   * @param key a name exactly as it was fetched, or a signature's output key
   * @throws IllegalStateException if this result is closed
   */
  public Optional<Tensor> get(String key) {
    requireOpen();
    int index = names.indexOf(key);
    return index < 0 ? Optional.empty() : Optional.of(tensors.get(index));
  }

  /** {@return the number of outputs, which does not count targets} */
  public int size() {
    return tensors.size();
  }

  /** {@return the outputs' names in order, as a set that cannot be changed} */
  public Set<String> keySet() {
    return byName().keySet();
  }

  /**
   * {@return whether the run had an output of that name} A closed result still answers.
   *
   * @param key a name exactly as it was fetched, or a signature's output key
   */
  public boolean containsKey(String key) {
    return names.contains(key);
  }

  /**
   * {@return each output with its name, in order}
   *
   * @throws IllegalStateException if this result is closed
   */
  @Override
  public Iterator<Map.Entry<String, Tensor>> iterator() {
    requireOpen();
    return byName().entrySet().iterator();
  }

  /** {@return what {@link Session.Runner#runAndFetchMetadata} collected, and else nothing} */
  public Optional<RunMetadata> getMetadata() {
    return metadata;
  }

  /** Closes its tensors. That is optional: the garbage collector frees their memory. */
  @Override
  public void close() {
    closed = true;
    tensors.forEach(Tensor::close);
  }

  private Map<String, Tensor> byName() {
    Map<String, Tensor> map = new LinkedHashMap<>();
    for (int i = 0; i < names.size(); i++) {
      map.put(names.get(i), tensors.get(i));
    }
    return Collections.unmodifiableMap(map);
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("The Result is closed. Read it before closing it.");
    }
  }
}
