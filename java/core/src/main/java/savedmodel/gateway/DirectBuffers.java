package savedmodel.gateway;

import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import savedmodel.gateway.internal.values.Primitives;

/** Makes, checks and reads buffers of numbers that lie outside the Java heap. */
final class DirectBuffers {
  /** TensorFlow copies a buffer that is aligned to less than this. */
  private static final int ALIGNMENT = 64;

  private DirectBuffers() {}

  static ByteBuffer allocate(int bytes) {
    if (bytes < 0 || bytes > Integer.MAX_VALUE - ALIGNMENT) {
      throw GatewayException.invalid(
          "A buffer holds 0 to " + (Integer.MAX_VALUE - ALIGNMENT) + " bytes, not " + bytes + ".");
    }
    ByteBuffer whole = ByteBuffer.allocateDirect(bytes + ALIGNMENT);
    int start = (ALIGNMENT - whole.alignmentOffset(0, ALIGNMENT)) % ALIGNMENT;
    return whole.slice(start, bytes).order(ByteOrder.nativeOrder());
  }

  /** Returns the size of one element of the type's array. */
  static int elementBytes(DataType type) {
    Class<?> array = type.storage;
    if (array == byte[].class) {
      return 1;
    } else if (array == short[].class) {
      return 2;
    } else if (array == int[].class || array == float[].class) {
      return 4;
    } else if (array == long[].class || array == double[].class) {
      return 8;
    }
    throw GatewayException.invalid(
        "A buffer holds numbers, not " + type.label() + ". Use an array.");
  }

  /** Returns the bytes from its position to its limit, which later moves of those do not change. */
  static ByteBuffer view(DataType type, ByteBuffer buffer) {
    int size = elementBytes(type);
    if (!buffer.isDirect() || (size > 1 && buffer.order() != ByteOrder.nativeOrder())) {
      throw GatewayException.invalid(
          "A buffer must be direct, and in native byte order. Make it with"
              + " Tensor.allocateDirect.");
    }
    if (buffer.remaining() % size != 0) {
      throw GatewayException.invalid(
          "A buffer of " + type.label() + " cannot have " + buffer.remaining() + " bytes left.");
    }
    return buffer.slice().order(ByteOrder.nativeOrder());
  }

  /** Returns a view with the elements of the type's array. */
  static Buffer typed(DataType type, ByteBuffer buffer) {
    Class<?> array = type.storage;
    if (array == float[].class) {
      return buffer.asFloatBuffer();
    } else if (array == double[].class) {
      return buffer.asDoubleBuffer();
    } else if (array == long[].class) {
      return buffer.asLongBuffer();
    } else if (array == int[].class) {
      return buffer.asIntBuffer();
    }
    return array == short[].class ? buffer.asShortBuffer() : buffer.duplicate();
  }

  /** Copies the first {@code length} elements into a new array. */
  static Object toArray(DataType type, ByteBuffer buffer, int length) {
    Object array = Array.newInstance(type.storage.componentType(), length);
    Primitives.get(buffer, array, 0, length);
    return array;
  }
}
