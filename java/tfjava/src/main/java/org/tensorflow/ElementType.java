package org.tensorflow;

import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.Locale;
import org.tensorflow.types.TBfloat16;
import org.tensorflow.types.TBool;
import org.tensorflow.types.TFloat16;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TFloat64;
import org.tensorflow.types.TInt32;
import org.tensorflow.types.TInt64;
import org.tensorflow.types.TString;
import org.tensorflow.types.TUint16;
import org.tensorflow.types.TUint8;
import org.tensorflow.types.family.TType;
import savedmodel.gateway.DataType;

/**
 * Lists the types that TensorFlow Java has tensors for, with the core's type and the array for
 * each.
 */
enum ElementType {
  FLOAT(TFloat32.class, DataType.FLOAT32, float.class, 4),
  DOUBLE(TFloat64.class, DataType.FLOAT64, double.class, 8),
  HALF(TFloat16.class, DataType.FLOAT16, short.class, 2),
  BFLOAT16(TBfloat16.class, DataType.BFLOAT16, short.class, 2),
  INT32(TInt32.class, DataType.INT32, int.class, 4),
  INT64(TInt64.class, DataType.INT64, long.class, 8),
  UINT8(TUint8.class, DataType.UINT8, byte.class, 1),
  UINT16(TUint16.class, DataType.UINT16, short.class, 2),
  BOOL(TBool.class, DataType.BOOL, boolean.class, 1),
  /** TensorFlow counts a cell for each string, whatever its length. */
  STRING(TString.class, DataType.STRING, byte[].class, 24);

  private static final ElementType[] ALL = values();

  final Class<? extends TType> face;
  final DataType core;
  final int bytes;
  private final Class<?> element;

  ElementType(Class<? extends TType> face, DataType core, Class<?> element, int bytes) {
    this.face = face;
    this.core = core;
    this.element = element;
    this.bytes = bytes;
  }

  static ElementType of(Class<? extends TType> face) {
    for (ElementType type : ALL) {
      if (type.face == face) {
        return type;
      }
    }
    throw new IllegalArgumentException(
        face.getName() + " is not a tensor type. Give one from org.tensorflow.types.");
  }

  /** Finds the type of a graph's tensor, which may be a reference to it. */
  static ElementType of(org.tensorflow.proto.DataType declared) {
    String name = declared.name().replaceAll("^DT_|_REF$", "");
    for (ElementType type : ALL) {
      if (type.name().equals(name)) {
        return type;
      }
    }
    throw new IllegalArgumentException(
        "TensorFlow Java's API has no tensor of " + declared + ". Read dataType() instead.");
  }

  static ElementType of(DataType core) {
    for (ElementType type : ALL) {
      if (type.core == core) {
        return type;
      }
    }
    throw new IllegalArgumentException(
        "TensorFlow Java's API has no tensor of "
            + core.name().toLowerCase(Locale.ROOT)
            + ". Cast it in the model, or call the model through"
            + " savedmodel.gateway.SavedModelBundle.");
  }

  /** Makes an array of zeros, or of empty strings. */
  Object newArray(int length) {
    Object array = Array.newInstance(element, length);
    if (array instanceof byte[][] strings) {
      Arrays.fill(strings, new byte[0]);
    }
    return array;
  }

  /** Returns the elements of one of the core's results. Numbers are not copied. */
  Object arrayOf(savedmodel.gateway.Tensor tensor) {
    return switch (this) {
      case FLOAT -> tensor.toFloatArray();
      case DOUBLE -> tensor.toDoubleArray();
      case HALF, BFLOAT16, UINT16 -> tensor.toShortArray();
      case INT32 -> tensor.toIntArray();
      case INT64 -> tensor.toLongArray();
      case UINT8 -> tensor.toByteArray();
      case BOOL -> tensor.toBooleanArray();
      case STRING -> tensor.toByteArrays();
    };
  }

  TType view(RawTensor raw) {
    return switch (this) {
      case FLOAT -> new NumberViews.Float32(raw);
      case DOUBLE -> new NumberViews.Float64(raw);
      case HALF -> new NumberViews.Float16(raw);
      case BFLOAT16 -> new NumberViews.Bfloat16(raw);
      case INT32 -> new NumberViews.Int32(raw);
      case INT64 -> new NumberViews.Int64(raw);
      case UINT8 -> new NumberViews.Uint8(raw);
      case UINT16 -> new NumberViews.Uint16(raw);
      case BOOL -> new NumberViews.Bool(raw);
      case STRING -> new StringView(raw);
    };
  }
}
