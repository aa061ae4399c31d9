package org.tensorflow;

import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.ndarray.buffer.ShortDataBuffer;
import org.tensorflow.ndarray.buffer.layout.DataLayouts;
import org.tensorflow.ndarray.impl.dense.BooleanDenseNdArray;
import org.tensorflow.ndarray.impl.dense.ByteDenseNdArray;
import org.tensorflow.ndarray.impl.dense.DoubleDenseNdArray;
import org.tensorflow.ndarray.impl.dense.FloatDenseNdArray;
import org.tensorflow.ndarray.impl.dense.IntDenseNdArray;
import org.tensorflow.ndarray.impl.dense.LongDenseNdArray;
import org.tensorflow.ndarray.impl.dense.ShortDenseNdArray;
import org.tensorflow.types.TBfloat16;
import org.tensorflow.types.TBool;
import org.tensorflow.types.TFloat16;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TFloat64;
import org.tensorflow.types.TInt32;
import org.tensorflow.types.TInt64;
import org.tensorflow.types.TUint16;
import org.tensorflow.types.TUint8;

/**
 * Gives each type of number, and booleans, a typed view of a raw tensor. Each view is one of the
 * ndarray library's own dense arrays, and so keeps that library's bulk copies.
 */
final class NumberViews {
  private NumberViews() {}

  private static ShortDataBuffer shorts(RawTensor raw) {
    return DataBuffers.of((short[]) raw.array, false, false);
  }

  /** Reads and writes a raw tensor of 32-bit floats in place. */
  static final class Float32 extends FloatDenseNdArray implements TFloat32, View {
    private final RawTensor raw;

    Float32(RawTensor raw) {
      super(DataBuffers.of((float[]) raw.array, false, false), raw.shape());
      this.raw = raw;
    }

    @Override
    public RawTensor asRawTensor() {
      return raw;
    }
  }

  /** Reads and writes a raw tensor of 64-bit floats in place. */
  static final class Float64 extends DoubleDenseNdArray implements TFloat64, View {
    private final RawTensor raw;

    Float64(RawTensor raw) {
      super(DataBuffers.of((double[]) raw.array, false, false), raw.shape());
      this.raw = raw;
    }

    @Override
    public RawTensor asRawTensor() {
      return raw;
    }
  }

  /** Reads and writes a raw tensor of IEEE 16-bit floats, and converts each to or from a float. */
  static final class Float16 extends FloatDenseNdArray implements TFloat16, View {
    private final RawTensor raw;

    Float16(RawTensor raw) {
      super(DataLayouts.FLOAT16.applyTo(shorts(raw)), raw.shape());
      this.raw = raw;
    }

    @Override
    public RawTensor asRawTensor() {
      return raw;
    }
  }

  /** Reads and writes a raw tensor of bfloat16 values, and converts each to or from a float. */
  static final class Bfloat16 extends FloatDenseNdArray implements TBfloat16, View {
    private final RawTensor raw;

    Bfloat16(RawTensor raw) {
      super(DataLayouts.BFLOAT16.applyTo(shorts(raw)), raw.shape());
      this.raw = raw;
    }

    @Override
    public RawTensor asRawTensor() {
      return raw;
    }
  }

  /** Reads and writes a raw tensor of 32-bit integers in place. */
  static final class Int32 extends IntDenseNdArray implements TInt32, View {
    private final RawTensor raw;

    Int32(RawTensor raw) {
      super(DataBuffers.of((int[]) raw.array, false, false), raw.shape());
      this.raw = raw;
    }

    @Override
    public RawTensor asRawTensor() {
      return raw;
    }
  }

  /** Reads and writes a raw tensor of 64-bit integers in place. */
  static final class Int64 extends LongDenseNdArray implements TInt64, View {
    private final RawTensor raw;

    Int64(RawTensor raw) {
      super(DataBuffers.of((long[]) raw.array, false, false), raw.shape());
      this.raw = raw;
    }

    @Override
    public RawTensor asRawTensor() {
      return raw;
    }
  }

  /** Reads and writes a raw tensor of unsigned 8-bit integers in place, as bytes. */
  static final class Uint8 extends ByteDenseNdArray implements TUint8, View {
    private final RawTensor raw;

    Uint8(RawTensor raw) {
      super(DataBuffers.of((byte[]) raw.array, false, false), raw.shape());
      this.raw = raw;
    }

    @Override
    public RawTensor asRawTensor() {
      return raw;
    }
  }

  /** Reads and writes a raw tensor of unsigned 16-bit integers in place, as shorts. */
  static final class Uint16 extends ShortDenseNdArray implements TUint16, View {
    private final RawTensor raw;

    Uint16(RawTensor raw) {
      super(shorts(raw), raw.shape());
      this.raw = raw;
    }

    @Override
    public RawTensor asRawTensor() {
      return raw;
    }
  }

  /** Reads and writes a raw tensor of booleans in place. */
  static final class Bool extends BooleanDenseNdArray implements TBool, View {
    private final RawTensor raw;

    Bool(RawTensor raw) {
      super(DataBuffers.of((boolean[]) raw.array, false, false), raw.shape());
      this.raw = raw;
    }

    @Override
    public RawTensor asRawTensor() {
      return raw;
    }
  }
}
