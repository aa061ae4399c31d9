package org.tensorflow;

import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.Shaped;
import org.tensorflow.op.Op;
import org.tensorflow.types.family.TType;

/**
 * Stands for a tensor of a graph, which can be fed or fetched.
 *
 * @param <T> the tensor's type
 */
public interface Operand<T extends TType> extends Op, Shaped {
  /** {@return the output of a node that it stands for} */
  Output<T> asOutput();

  /**
   * {@return nothing, since a tensor of a graph has a value only in a run}
   *
   * @throws IllegalStateException always
   */
  default T asTensor() {
    return asOutput().asTensor();
  }

  /** {@return its interface in {@code org.tensorflow.types}} */
  default Class<T> type() {
    return asOutput().type();
  }

  /** {@return the shape that TensorFlow infers, whose rank or sizes may be unknown} */
  @Override
  default Shape shape() {
    return asOutput().shape();
  }
}
