package org.tensorflow.types;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.charset.Charset;
import java.util.function.Consumer;
import org.tensorflow.Tensor;
import org.tensorflow.ndarray.NdArray;
import org.tensorflow.ndarray.NdArrays;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.buffer.DataBuffer;
import org.tensorflow.types.family.TType;

/** Stores byte strings, which are read as UTF-8 text unless {@link #using} says otherwise. */
public interface TString extends NdArray<String>, TType {
  /**
   * {@return a tensor with no dimensions}
   *
   * @param value its one string, which is stored as UTF-8
   */
  static TString scalarOf(String value) {
    return tensorOf(NdArrays.scalarOfObject(value));
  }

  /**
   * {@return a tensor with one dimension}
   *
   * @param values its strings, which are stored as UTF-8
   */
  static TString vectorOf(String... values) {
    return tensorOf(NdArrays.vectorOfObjects(values));
  }

  /**
   * {@return a copy of an array, in the same shape}
   *
   * @param source the strings, which are stored as UTF-8
   */
  static TString tensorOf(NdArray<String> source) {
    return tensorOf(UTF_8, source);
  }

  /**
   * {@return a copy of an array, in the same shape and a chosen charset}
   *
   * @param charset how the text is stored, which {@link #using} needs again to read it back
   * @param source the strings to encode
   */
  static TString tensorOf(Charset charset, NdArray<String> source) {
    return filled(source.shape(), tensor -> source.copyTo(tensor.using(charset)));
  }

  /**
   * {@return a tensor that is filled from a flat buffer, and stores its text as UTF-8}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param data the strings, in row-major order
   */
  static TString tensorOf(Shape shape, DataBuffer<String> data) {
    return tensorOf(UTF_8, shape, data);
  }

  /**
   * {@return a tensor that is filled from a flat buffer, and stores its text in a chosen charset}
   *
   * @param charset how the text is stored, which {@link #using} needs again to read it back
   * @param shape the size of every dimension, none of them unknown
   * @param data the strings, in row-major order
   */
  static TString tensorOf(Charset charset, Shape shape, DataBuffer<String> data) {
    return tensorOf(charset, NdArrays.wrap(shape, data));
  }

  /**
   * {@return a copy of an array of byte strings, in the same shape}
   *
   * @param source the bytes of each string, which need not be text
   */
  static TString tensorOfBytes(NdArray<byte[]> source) {
    return filled(source.shape(), tensor -> source.copyTo(tensor.asBytes()));
  }

  /**
   * {@return a tensor that is filled from a flat buffer of byte strings, which need not be text}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param data the bytes of each string, in row-major order
   */
  static TString tensorOfBytes(Shape shape, DataBuffer<byte[]> data) {
    return tensorOfBytes(NdArrays.wrap(shape, data));
  }

  private static TString filled(Shape shape, Consumer<TString> fill) {
    // The size is only an upper bound, so the largest one allows any strings.
    return Tensor.of(TString.class, shape, Long.MAX_VALUE, fill);
  }

  /**
   * {@return a view of the same bytes, which reads and writes them in another charset}
   *
   * @param charset the encoding of the stored bytes, which are not converted
   */
  TString using(Charset charset);

  /**
   * {@return a view of each string's exact bytes} It copies a string when it reads or writes one.
   */
  NdArray<byte[]> asBytes();
}
