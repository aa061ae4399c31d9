package org.tensorflow.types.family;

import org.tensorflow.Tensor;

/** Marks a tensor that is also an {@code NdArray} of its elements. */
public interface TType extends Tensor {
  /** {@return its interface in {@code org.tensorflow.types}, such as {@code TFloat32.class}} */
  Class<? extends TType> type();
}
