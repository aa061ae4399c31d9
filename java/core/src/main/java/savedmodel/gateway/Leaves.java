package savedmodel.gateway;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.values.Flaw;
import savedmodel.gateway.internal.values.Texts;

/** Makes a vector of boxed values, in a type that holds them exactly if there is one. */
final class Leaves {
  private static final double EXACT_DOUBLES = 0x1p53;

  private Leaves() {}

  /** Says what an element of plain data is, in the words of {@code gateway/_api/encode.py}. */
  enum Group {
    LIST("a list", "lists"),
    TEXT("text", "text"),
    NUMBER("a number", "numbers"),
    BOOLEAN("a boolean", "booleans");

    private final String one;
    private final String many;

    Group(String one, String many) {
      this.one = one;
      this.many = many;
    }

    void expect(Group found, int index) throws Flaw {
      if (found != this) {
        throw new Flaw(found.one + " among " + many, index);
      }
    }
  }

  static Group group(Object item, int index) throws Flaw {
    if (item instanceof String || item instanceof byte[]) {
      return Group.TEXT;
    }
    if (item instanceof Number || item instanceof Complex) {
      return Group.NUMBER;
    }
    if (item instanceof Boolean) {
      return Group.BOOLEAN;
    }
    if (item instanceof CharSequence) {
      return Group.TEXT;
    }
    throw Flaw.unusable(item, index);
  }

  /** Makes the vector. There must be at least one item, and all must be of one group. */
  static Tensor of(Object[] items) throws Flaw {
    Group group = group(items[0], 0);
    if (group == Group.TEXT) {
      return new Tensor(DataType.STRING, new long[] {items.length}, Texts.of(items));
    }
    if (group == Group.NUMBER) {
      return numbers(items);
    }
    boolean[] values = new boolean[items.length];
    for (int i = 0; i < values.length; i++) {
      values[i] = (Boolean) items[i];
    }
    return Tensor.of(values);
  }

  static boolean isLong(Object item) {
    return item instanceof Integer
        || item instanceof Long
        || item instanceof Short
        || item instanceof Byte;
  }

  private static Tensor numbers(Object[] items) throws Flaw {
    int longs = 0;
    int floats = 0;
    boolean complex = false;
    for (Object item : items) {
      longs += isLong(item) ? 1 : 0;
      floats += item instanceof Double || item instanceof Float ? 1 : 0;
      complex |= item instanceof Complex;
    }
    if (longs == items.length) {
      long[] values = new long[items.length];
      Arrays.setAll(values, i -> ((Number) items[i]).longValue());
      return Tensor.of(values);
    }
    int width = complex ? 2 : 1;
    double[] values = new double[items.length * width];
    boolean whole = !complex && floats < items.length;
    boolean large = false;
    for (int i = 0; i < items.length; i++) {
      if (items[i] instanceof Complex number) {
        values[2 * i] = number.real();
        values[2 * i + 1] = number.imaginary();
      } else {
        double value = asDouble((Number) items[i], i);
        values[width * i] = value;
        whole &= value == Math.rint(value) && Double.isFinite(value);
        large |= Math.abs(value) >= EXACT_DOUBLES;
      }
    }
    Tensor exact = whole && large ? integers(items) : null;
    return exact != null
        ? exact
        : Tensor.of(complex ? DataType.COMPLEX128 : DataType.FLOAT64, values);
  }

  private static double asDouble(Number number, int index) throws Flaw {
    double value = number.doubleValue();
    if (!(number instanceof BigInteger || number instanceof BigDecimal)) {
      return value;
    }
    if (Math.abs(value) >= 0x1p1023) {
      throw new Flaw("a number that no type can hold", index);
    }
    // Rounding must not bring an integer from below int64's range into it.
    boolean below = exact(number).compareTo(BigDecimal.valueOf(Long.MIN_VALUE)) < 0;
    return below ? Math.min(value, Math.nextDown(-0x1p63)) : value;
  }

  private static BigDecimal exact(Number number) {
    if (number instanceof BigDecimal decimal) {
      return decimal;
    }
    if (number instanceof BigInteger integer) {
      return new BigDecimal(integer);
    }
    boolean floating = number instanceof Double || number instanceof Float;
    return floating ? new BigDecimal(number.doubleValue()) : BigDecimal.valueOf(number.longValue());
  }

  /** Makes an exact vector, or returns null if neither int64 nor uint64 holds them all. */
  private static @Nullable Tensor integers(Object[] items) {
    long[] bits = new long[items.length];
    boolean signed = true;
    boolean unsigned = true;
    for (int i = 0; i < items.length; i++) {
      BigDecimal number = exact((Number) items[i]);
      if (number.stripTrailingZeros().scale() > 0) {
        return null;
      }
      BigInteger value = number.toBigInteger();
      signed &= value.bitLength() < 64;
      unsigned &= value.signum() >= 0 && value.bitLength() <= 64;
      bits[i] = value.longValue();
    }
    return signed || unsigned ? Tensor.of(signed ? DataType.INT64 : DataType.UINT64, bits) : null;
  }
}
