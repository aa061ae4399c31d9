package org.tensorflow.types;

import java.util.function.Consumer;
import org.tensorflow.Tensor;
import org.tensorflow.ndarray.IntNdArray;
import org.tensorflow.ndarray.NdArray;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.ndarray.buffer.IntDataBuffer;
import org.tensorflow.types.family.TIntegral;

/** Stores a tensor of signed 32-bit integers. */
public interface TInt32 extends IntNdArray, TIntegral {
  /**
   * {@return a tensor with no dimensions}
   *
   * @param value its one element
   */
  static TInt32 scalarOf(int value) {
    return tensorOf(Shape.scalar(), tensor -> tensor.setInt(value));
  }

  /**
   * {@return a tensor with one dimension}
   *
   * @param values the elements to copy
   */
  static TInt32 vectorOf(int... values) {
    return tensorOf(Vectors.shapeOf(values), DataBuffers.of(values, true, false));
  }

  /**
   * {@return a copy of an array, in the same shape}
   *
   * @param source the elements, whose later changes the tensor does not see
   */
  static TInt32 tensorOf(NdArray<Integer> source) {
    return tensorOf(source.shape(), source::copyTo);
  }

  /**
   * {@return a tensor of zeros}
   *
   * @param shape the size of every dimension, none of them unknown
   */
  static TInt32 tensorOf(Shape shape) {
    return Tensor.of(TInt32.class, shape);
  }

  /**
   * {@return a tensor that is filled from a flat buffer}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param data the elements to copy, in row-major order
   */
  static TInt32 tensorOf(Shape shape, IntDataBuffer data) {
    return tensorOf(shape, tensor -> tensor.copyFrom(data));
  }

  /**
   * {@return a tensor that starts as zeros, and is then filled in place}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param initializer what fills it, called once on this thread
   */
  static TInt32 tensorOf(Shape shape, Consumer<TInt32> initializer) {
    return Tensor.of(TInt32.class, shape, initializer);
  }
}
