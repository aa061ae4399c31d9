package org.tensorflow.types;

import java.util.function.Consumer;
import org.tensorflow.Tensor;
import org.tensorflow.ndarray.BooleanNdArray;
import org.tensorflow.ndarray.NdArray;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.buffer.BooleanDataBuffer;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.types.family.TType;

/** Stores a tensor of booleans. */
public interface TBool extends BooleanNdArray, TType {
  /**
   * {@return a tensor with no dimensions}
   *
   * @param value its one element
   */
  static TBool scalarOf(boolean value) {
    return tensorOf(Shape.scalar(), tensor -> tensor.setBoolean(value));
  }

  /**
   * {@return a tensor with one dimension}
   *
   * @param values the elements to copy
   */
  static TBool vectorOf(boolean... values) {
    return tensorOf(Vectors.shapeOf(values), DataBuffers.of(values, true, false));
  }

  /**
   * {@return a copy of an array, in the same shape}
   *
   * @param source the elements, whose later changes the tensor does not see
   */
  static TBool tensorOf(NdArray<Boolean> source) {
    return tensorOf(source.shape(), source::copyTo);
  }

  /**
   * {@return a tensor of false values}
   *
   * @param shape the size of every dimension, none of them unknown
   */
  static TBool tensorOf(Shape shape) {
    return Tensor.of(TBool.class, shape);
  }

  /**
   * {@return a tensor that is filled from a flat buffer}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param data the elements to copy, in row-major order
   */
  static TBool tensorOf(Shape shape, BooleanDataBuffer data) {
    return tensorOf(shape, tensor -> tensor.copyFrom(data));
  }

  /**
   * {@return a tensor that starts as false values, and is then filled in place}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param initializer what fills it, called once on this thread
   */
  static TBool tensorOf(Shape shape, Consumer<TBool> initializer) {
    return Tensor.of(TBool.class, shape, initializer);
  }
}
