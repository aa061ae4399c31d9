package org.tensorflow.types;

import java.util.function.Consumer;
import org.tensorflow.Tensor;
import org.tensorflow.ndarray.ByteNdArray;
import org.tensorflow.ndarray.NdArray;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.buffer.ByteDataBuffer;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.types.family.TIntegral;

/** Stores a tensor of unsigned 8-bit integers, each as the bits of a {@code byte}. */
public interface TUint8 extends ByteNdArray, TIntegral {
  /**
   * {@return a tensor with no dimensions}
   *
   * @param value its one element, where -1 stands for 255
   */
  static TUint8 scalarOf(byte value) {
    return tensorOf(Shape.scalar(), tensor -> tensor.setByte(value));
  }

  /**
   * {@return a tensor with one dimension}
   *
   * @param values the elements to copy, where -1 stands for 255
   */
  static TUint8 vectorOf(byte... values) {
    return tensorOf(Vectors.shapeOf(values), DataBuffers.of(values, true, false));
  }

  /**
   * {@return a copy of an array, in the same shape}
   *
   * @param source the elements, whose later changes the tensor does not see
   */
  static TUint8 tensorOf(NdArray<Byte> source) {
    return tensorOf(source.shape(), source::copyTo);
  }

  /**
   * {@return a tensor of zeros}
   *
   * @param shape the size of every dimension, none of them unknown
   */
  static TUint8 tensorOf(Shape shape) {
    return Tensor.of(TUint8.class, shape);
  }

  /**
   * {@return a tensor that is filled from a flat buffer}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param data the elements to copy, in row-major order
   */
  static TUint8 tensorOf(Shape shape, ByteDataBuffer data) {
    return tensorOf(shape, tensor -> tensor.copyFrom(data));
  }

  /**
   * {@return a tensor that starts as zeros, and is then filled in place}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param initializer what fills it, called once on this thread
   */
  static TUint8 tensorOf(Shape shape, Consumer<TUint8> initializer) {
    return Tensor.of(TUint8.class, shape, initializer);
  }
}
