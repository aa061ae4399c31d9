package org.tensorflow;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.tensorflow.ndarray.buffer.BooleanDataBuffer;
import org.tensorflow.ndarray.buffer.ByteDataBuffer;
import org.tensorflow.ndarray.buffer.DataBuffer;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.ndarray.buffer.DoubleDataBuffer;
import org.tensorflow.ndarray.buffer.FloatDataBuffer;
import org.tensorflow.ndarray.buffer.IntDataBuffer;
import org.tensorflow.ndarray.buffer.LongDataBuffer;
import org.tensorflow.ndarray.buffer.ShortDataBuffer;
import org.tensorflow.ndarray.impl.buffer.AbstractDataBuffer;
import org.tensorflow.ndarray.impl.buffer.Validator;

/**
 * Presents part of a tensor's array of wider elements as bytes, to read and to write. Storing every
 * tensor as bytes would make this simpler, and cost each call two more copies.
 *
 * <p>A write replaces whole elements, so two threads must not write bytes of the same element.
 */
final class RawBytes extends AbstractDataBuffer<Byte> implements ByteDataBuffer {
  private final RawTensor raw;
  private final int width;
  private final long start;
  private final long size;

  RawBytes(RawTensor raw, long start, long size) {
    this.raw = raw;
    this.width = raw.type.bytes;
    this.start = start;
    this.size = size;
  }

  @Override
  public long size() {
    return size;
  }

  @Override
  public boolean isReadOnly() {
    return false;
  }

  @Override
  public ByteDataBuffer slice(long index, long size) {
    Validator.sliceArgs(this, index, size);
    return new RawBytes(raw, start + index, size);
  }

  @Override
  public byte getByte(long index) {
    Validator.getArgs(this, index);
    byte[] one = new byte[1];
    slice(index, 1).read(one);
    return one[0];
  }

  @Override
  public ByteDataBuffer setByte(byte value, long index) {
    Validator.setArgs(this, index);
    slice(index, 1).write(new byte[] {value});
    return this;
  }

  @Override
  public ByteDataBuffer read(byte[] target, int offset, int length) {
    Validator.readArgs(this, target.length, offset, length);
    covering(length).get(skew(), target, offset, length);
    return this;
  }

  @Override
  public ByteDataBuffer write(byte[] source, int offset, int length) {
    Validator.writeArgs(this, source.length, offset, length);
    store(covering(length).put(skew(), source, offset, length));
    return this;
  }

  @Override
  public ByteDataBuffer copyTo(DataBuffer<Byte> target, long size) {
    Validator.copyToArgs(this, target, size);
    byte[] bytes = new byte[Math.toIntExact(size)];
    read(bytes);
    DataBuffers.of(bytes, true, false).copyTo(target, size);
    return this;
  }

  /** Returns the index of the element that the range begins in. */
  private int first() {
    return (int) (start / width);
  }

  /** Returns how many bytes into its first element the range begins. */
  private int skew() {
    return (int) (start % width);
  }

  /** Copies the whole elements that the range's first {@code length} bytes lie in. */
  private ByteBuffer covering(int length) {
    int count = (int) (((long) skew() + length + width - 1) / width);
    ByteBuffer bytes = ByteBuffer.allocate(count * width).order(ByteOrder.nativeOrder());
    switch (raw.type) {
      case FLOAT -> bytes.asFloatBuffer().put((float[]) raw.array, first(), count);
      case DOUBLE -> bytes.asDoubleBuffer().put((double[]) raw.array, first(), count);
      case INT32 -> bytes.asIntBuffer().put((int[]) raw.array, first(), count);
      case INT64 -> bytes.asLongBuffer().put((long[]) raw.array, first(), count);
      case BOOL -> {
        for (int i = 0; i < count; i++) {
          bytes.put(i, (byte) (((boolean[]) raw.array)[first() + i] ? 1 : 0));
        }
      }
      default -> bytes.asShortBuffer().put((short[]) raw.array, first(), count);
    }
    return bytes;
  }

  /** Puts back what {@link #covering} copied. */
  private void store(ByteBuffer bytes) {
    int count = bytes.capacity() / width;
    switch (raw.type) {
      case FLOAT -> bytes.asFloatBuffer().get((float[]) raw.array, first(), count);
      case DOUBLE -> bytes.asDoubleBuffer().get((double[]) raw.array, first(), count);
      case INT32 -> bytes.asIntBuffer().get((int[]) raw.array, first(), count);
      case INT64 -> bytes.asLongBuffer().get((long[]) raw.array, first(), count);
      case BOOL -> {
        for (int i = 0; i < count; i++) {
          ((boolean[]) raw.array)[first() + i] = bytes.get(i) != 0;
        }
      }
      default -> bytes.asShortBuffer().get((short[]) raw.array, first(), count);
    }
  }

  private <T> T array(Class<T> wanted) {
    if (!wanted.isInstance(raw.array) || skew() != 0) {
      throw new UnsupportedOperationException(
          String.format(
              "The data of a %s cannot be viewed as %s from byte %d. Copy it out with "
                  + "read(byte[]), and view that.",
              raw, wanted.getSimpleName(), start));
    }
    return wanted.cast(raw.array);
  }

  @Override
  public FloatDataBuffer asFloats() {
    return DataBuffers.of(array(float[].class), false, false).slice(first(), size / width);
  }

  @Override
  public DoubleDataBuffer asDoubles() {
    return DataBuffers.of(array(double[].class), false, false).slice(first(), size / width);
  }

  @Override
  public ShortDataBuffer asShorts() {
    return DataBuffers.of(array(short[].class), false, false).slice(first(), size / width);
  }

  @Override
  public IntDataBuffer asInts() {
    return DataBuffers.of(array(int[].class), false, false).slice(first(), size / width);
  }

  @Override
  public LongDataBuffer asLongs() {
    return DataBuffers.of(array(long[].class), false, false).slice(first(), size / width);
  }

  @Override
  public BooleanDataBuffer asBooleans() {
    return DataBuffers.of(array(boolean[].class), false, false).slice(first(), size);
  }
}
