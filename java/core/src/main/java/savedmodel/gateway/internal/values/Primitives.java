package savedmodel.gateway.internal.values;

import java.nio.ByteBuffer;

/** Copies between a buffer, from its position, and an array of any primitive type. */
public final class Primitives {
  private Primitives() {}

  /** Leaves the buffer's position as it is. */
  public static void get(ByteBuffer from, Object array, int first, int count) {
    if (array instanceof float[] values) {
      from.asFloatBuffer().get(values, first, count);
    } else if (array instanceof long[] values) {
      from.asLongBuffer().get(values, first, count);
    } else if (array instanceof int[] values) {
      from.asIntBuffer().get(values, first, count);
    } else if (array instanceof double[] values) {
      from.asDoubleBuffer().get(values, first, count);
    } else if (array instanceof short[] values) {
      from.asShortBuffer().get(values, first, count);
    } else if (array instanceof boolean[] values) {
      for (int i = 0; i < count; i++) {
        values[first + i] = from.get(from.position() + i) != 0;
      }
    } else {
      from.get(from.position(), (byte[]) array, first, count);
    }
  }

  /** Leaves the buffer's position as it is. */
  public static void put(ByteBuffer to, Object array, int first, int count) {
    if (array instanceof float[] values) {
      to.asFloatBuffer().put(values, first, count);
    } else if (array instanceof long[] values) {
      to.asLongBuffer().put(values, first, count);
    } else if (array instanceof int[] values) {
      to.asIntBuffer().put(values, first, count);
    } else if (array instanceof double[] values) {
      to.asDoubleBuffer().put(values, first, count);
    } else if (array instanceof short[] values) {
      to.asShortBuffer().put(values, first, count);
    } else if (array instanceof boolean[] values) {
      for (int i = 0; i < count; i++) {
        to.put(to.position() + i, (byte) (values[first + i] ? 1 : 0));
      }
    } else {
      to.put(to.position(), (byte[]) array, first, count);
    }
  }
}
