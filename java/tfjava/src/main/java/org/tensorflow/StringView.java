package org.tensorflow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.charset.Charset;
import org.tensorflow.ndarray.NdArray;
import org.tensorflow.ndarray.NdArrays;
import org.tensorflow.ndarray.buffer.DataBuffer;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.ndarray.buffer.layout.DataLayout;
import org.tensorflow.ndarray.buffer.layout.DataLayouts;
import org.tensorflow.ndarray.impl.dense.DenseNdArray;
import org.tensorflow.types.TString;

/** Reads and writes a raw tensor of byte strings as text, in one charset. */
final class StringView extends DenseNdArray<String> implements TString, View {
  /**
   * This layout copies each string in both directions, so a caller's array is never the tensor's.
   */
  private static final DataLayout<DataBuffer<byte[]>, byte[]> COPYING =
      new DataLayout<>() {
        @Override
        public void writeObject(DataBuffer<byte[]> buffer, byte[] value, long index) {
          buffer.setObject(value.clone(), index);
        }

        @Override
        public byte[] readObject(DataBuffer<byte[]> buffer, long index) {
          return buffer.getObject(index).clone();
        }
      };

  private final RawTensor raw;

  StringView(RawTensor raw) {
    this(raw, UTF_8);
  }

  private StringView(RawTensor raw, Charset charset) {
    super(DataLayouts.ofStrings(charset).applyTo(strings(raw)), raw.shape());
    this.raw = raw;
  }

  private static DataBuffer<byte[]> strings(RawTensor raw) {
    return DataBuffers.of((byte[][]) raw.array, false, false);
  }

  @Override
  public TString using(Charset charset) {
    return new StringView(raw, charset);
  }

  @Override
  public NdArray<byte[]> asBytes() {
    return NdArrays.wrap(shape(), COPYING.applyTo(strings(raw)));
  }

  @Override
  public RawTensor asRawTensor() {
    return raw;
  }
}
