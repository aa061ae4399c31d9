package savedmodel.gateway;

import java.lang.reflect.Array;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.values.Elements;

/** Makes a tensor of a rectangular array whose rank and element type the compiler has checked. */
final class NestedArrays {
  private final String name;
  private final long[] shape;
  private final Object flat;
  private int filled;

  private NestedArrays(String name, long[] shape, Object flat) {
    this.flat = flat;
    this.name = name;
    this.shape = shape;
  }

  /** Flattens the array. Below an empty one, the sizes are those of {@code declared}. */
  static Tensor toTensor(String name, DataType type, Object array, long[] declared) {
    if (declared.length == 1) {
      return Tensor.of(type, array);
    }
    long[] shape = new long[declared.length];
    Object first = array;
    Class<?> element = array.getClass();
    double atLevel = 1;
    double items = 0;
    for (int axis = 0; axis < declared.length; axis++) {
      int length = first == null ? (int) Math.max(declared[axis], 0) : Array.getLength(first);
      shape[axis] = length;
      atLevel *= length;
      items += atLevel;
      first = first == null || length == 0 ? null : Array.get(first, 0);
      element = element.getComponentType();
    }
    if (items > Flattener.MAX_ADDED && Flattener.expandsTooFar((Object[]) array)) {
      throw invalid(name, "has " + Flattener.TOO_MANY);
    }
    long count = Elements.product(shape, declared.length);
    if (count < 0 || count > Elements.MAX_LENGTH) {
      throw invalid(name, "has more elements than a Java array can hold");
    }
    NestedArrays rows = new NestedArrays(name, shape, Array.newInstance(element, (int) count));
    rows.copy(array, 0);
    return Tensor.of(type, rows.flat, rows.shape);
  }

  private void copy(@Nullable Object array, int axis) {
    if (array == null || Array.getLength(array) != shape[axis]) {
      throw invalid(
          name,
          "must be rectangular, but begins with shape "
              + Arrays.toString(shape)
              + " and has a row "
              + (array == null ? "that is null" : "of length " + Array.getLength(array))
              + " on axis "
              + axis);
    }
    if (axis == shape.length - 1) {
      System.arraycopy(array, 0, flat, filled, (int) shape[axis]);
      filled += (int) shape[axis];
    } else {
      for (Object row : (Object[]) array) {
        copy(row, axis + 1);
      }
    }
  }

  private static GatewayException invalid(String name, String problem) {
    return GatewayException.invalid("Input \"" + name + "\" " + problem + ".");
  }
}
