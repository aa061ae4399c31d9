package org.tensorflow;

import java.util.stream.IntStream;
import org.tensorflow.types.family.TType;

/** Declares the methods of an operation that TensorFlow Java declares in a class of this name. */
abstract class AbstractOperation implements Operation {
  /** Returns the node, and throws if its graph is closed. */
  abstract Node node();

  @Override
  public <T extends TType> Output<T> output(int idx) {
    node().requireOutput(idx);
    return new Output<>(this, idx);
  }

  @Override
  public Output<?>[] outputList(int idx, int length) {
    return IntStream.range(idx, idx + length).mapToObj(this::output).toArray(Output<?>[]::new);
  }

  @Override
  public String toString() {
    return "<" + type() + " '" + name() + "'>";
  }
}
