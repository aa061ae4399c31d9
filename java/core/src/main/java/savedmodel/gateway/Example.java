package savedmodel.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.lang.reflect.Array;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import savedmodel.gateway.internal.values.Flaw;
import savedmodel.gateway.internal.values.Texts;

/** Builds serialized {@code tf.Example} messages, for signatures that parse one. */
public final class Example {
  // These are the fields of tensorflow.Feature.
  private static final int BYTES_LIST = 1;
  private static final int FLOAT_LIST = 2;
  private static final int INT64_LIST = 3;

  private Example() {}

  /**
   * Serializes one example. Strings and {@code byte[]} make a bytes list, integers and booleans an
   * int64 list, and a list with any float in it a float list. An empty list makes a feature with no
   * values, which every parser takes as missing.
   *
   * @param features each feature by name, as one value or a flat array or list
   * @return the message, to give as one binary string
   * @throws GatewayException if a feature mixes text and numbers, or has a value that no list can
   *     hold
   */
  public static byte[] of(Map<String, ?> features) {
    ByteArrayOutputStream entries = new ByteArrayOutputStream();
    for (Map.Entry<String, ?> feature : new TreeMap<>(features).entrySet()) {
      ByteArrayOutputStream entry = new ByteArrayOutputStream();
      entry.writeBytes(field(1, feature.getKey().getBytes(UTF_8)));
      entry.writeBytes(field(2, feature(feature.getKey(), values(feature.getValue()))));
      entries.writeBytes(field(1, entry.toByteArray()));
    }
    return field(1, entries.toByteArray());
  }

  private static Object[] values(Object given) {
    if (given instanceof List<?> list) {
      return list.toArray();
    }
    if (given == null || given instanceof byte[] || !given.getClass().isArray()) {
      return new Object[] {given};
    }
    Object[] values = new Object[Array.getLength(given)];
    Arrays.setAll(values, i -> Array.get(given, i));
    return values;
  }

  private static GatewayException refuse(String name, String what) {
    return GatewayException.invalid(
        "Feature \""
            + name
            + "\" has "
            + what
            + ". Give one value or a flat list: all text, or all numbers that fit int64 or"
            + " float32.");
  }

  private static int kindOf(String name, Object[] values) {
    int kind = 0;
    for (int i = 0; i < values.length; i++) {
      Object value = values[i];
      int found;
      if (value instanceof CharSequence || value instanceof byte[]) {
        found = BYTES_LIST;
      } else if (Leaves.isLong(value) || value instanceof BigInteger || value instanceof Boolean) {
        found = INT64_LIST;
      } else if (value instanceof Number) {
        found = FLOAT_LIST;
      } else {
        throw refuse(name, (value == null ? "a null" : "an unusable value") + " at [" + i + "]");
      }
      if (i > 0 && (found == BYTES_LIST) != (kind == BYTES_LIST)) {
        throw refuse(name, "both text and numbers");
      }
      kind = kind == FLOAT_LIST ? kind : found;
    }
    return kind;
  }

  private static byte[] feature(String name, Object[] values) {
    if (values.length == 0) {
      return new byte[0];
    }
    int kind = kindOf(name, values);
    ByteArrayOutputStream list = new ByteArrayOutputStream();
    try {
      for (int i = 0; i < values.length; i++) {
        Object value =
            values[i] instanceof Boolean flag ? Integer.valueOf(flag ? 1 : 0) : values[i];
        switch (kind) {
          case BYTES_LIST ->
              list.writeBytes(
                  field(1, value instanceof byte[] raw ? raw : Texts.encode(value.toString(), i)));
          case FLOAT_LIST -> list.writeBytes(float32((Number) value, i));
          default -> varint(list, int64((Number) value, i));
        }
      }
    } catch (Flaw flaw) {
      throw refuse(name, "an unusable value at [" + flaw.index + "]");
    }
    // Numbers are packed into one field.
    return field(kind, kind == BYTES_LIST ? list.toByteArray() : field(1, list.toByteArray()));
  }

  private static byte[] float32(Number number, int index) throws Flaw {
    if (Float.isInfinite(number.floatValue()) && Double.isFinite(number.doubleValue())) {
      throw Flaw.unusable(number, index);
    }
    return ByteBuffer.allocate(4)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putFloat(number.floatValue())
        .array();
  }

  private static long int64(Number number, int index) throws Flaw {
    if (number instanceof BigInteger large && large.bitLength() > 63) {
      throw Flaw.unusable(number, index);
    }
    return number.longValue();
  }

  /** Encodes a length-delimited protobuf field. */
  private static byte[] field(int number, byte[] content) {
    ByteArrayOutputStream out = new ByteArrayOutputStream(content.length + 6);
    out.write(number << 3 | 2);
    varint(out, content.length);
    out.writeBytes(content);
    return out.toByteArray();
  }

  private static void varint(ByteArrayOutputStream out, long value) {
    long rest = value;
    for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
      out.write((int) (rest & 0x7F) | 0x80);
    }
    out.write((int) rest);
  }
}
