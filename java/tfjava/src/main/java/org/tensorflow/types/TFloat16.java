package org.tensorflow.types;

import java.util.function.Consumer;
import org.tensorflow.Tensor;
import org.tensorflow.ndarray.FloatNdArray;
import org.tensorflow.ndarray.NdArray;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.ndarray.buffer.FloatDataBuffer;
import org.tensorflow.types.family.TFloating;

/** Stores a tensor of IEEE 16-bit floats, which are read and written as {@code float}. */
public interface TFloat16 extends FloatNdArray, TFloating {
  /**
   * {@return a tensor with no dimensions}
   *
   * @param value its one element, narrowed to 16 bits
   */
  static TFloat16 scalarOf(float value) {
    return tensorOf(Shape.scalar(), tensor -> tensor.setFloat(value));
  }

  /**
   * {@return a tensor with one dimension}
   *
   * @param values the elements to copy, narrowed to 16 bits
   */
  static TFloat16 vectorOf(float... values) {
    return tensorOf(Vectors.shapeOf(values), DataBuffers.of(values, true, false));
  }

  /**
   * {@return a copy of an array, in the same shape}
   *
   * @param source the elements, whose later changes the tensor does not see
   */
  static TFloat16 tensorOf(NdArray<Float> source) {
    return tensorOf(source.shape(), source::copyTo);
  }

  /**
   * {@return a tensor of zeros}
   *
   * @param shape the size of every dimension, none of them unknown
   */
  static TFloat16 tensorOf(Shape shape) {
    return Tensor.of(TFloat16.class, shape);
  }

  /**
   * {@return a tensor that is filled from a flat buffer}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param data the elements to copy, in row-major order
   */
  static TFloat16 tensorOf(Shape shape, FloatDataBuffer data) {
    return tensorOf(shape, tensor -> tensor.copyFrom(data));
  }

  /**
   * {@return a tensor that starts as zeros, and is then filled in place}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param initializer what fills it, called once on this thread
   */
  static TFloat16 tensorOf(Shape shape, Consumer<TFloat16> initializer) {
    return Tensor.of(TFloat16.class, shape, initializer);
  }
}
