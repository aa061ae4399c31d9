package savedmodel.gateway;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.values.Primitives;

/** Checks the arrays and buffers that a caller wants outputs written to. */
final class Destinations {
  private Destinations() {}

  /** Returns a place for each output, or null for one. The binding relies on these checks. */
  static Object[] of(Map<String, ?> given, Layout layout) {
    Object[] places = new Object[layout.outputs.size()];
    Set<Object> arrays = new HashSet<>(); // an array equals only itself
    for (Map.Entry<String, ?> entry : given.entrySet()) {
      int index = layout.outputs.indexOf(entry.getKey());
      if (index < 0) {
        throw GatewayException.invalid(
            "Signature \""
                + layout.key
                + "\" has no output \""
                + entry.getKey()
                + "\". The outputs are: "
                + String.join(", ", layout.outputs)
                + ".");
      }
      places[index] = checked(entry.getKey(), layout.outputType(index), entry.getValue());
      // Only the binding can tell whether two buffers overlap, once it knows the outputs' sizes.
      boolean isArray = !(places[index] instanceof ByteBuffer);
      if (isArray && Array.getLength(places[index]) > 0 && !arrays.add(places[index])) {
        throw overlap(entry.getKey());
      }
    }
    return places;
  }

  private static GatewayException overlap(String output) {
    return GatewayException.invalid(
        "Output \""
            + output
            + "\" would be written over another output. Give each its own memory.");
  }

  private static Object checked(String name, DataType type, Object place) {
    String output = "Output \"" + name + "\"";
    if (type == DataType.OTHER || !type.storage.isArray()) {
      throw GatewayException.invalid(
          output + " is not dense numbers or booleans. Read it from the result.");
    }
    if (place instanceof ByteBuffer buffer && !buffer.isReadOnly()) {
      return DirectBuffers.view(type, buffer);
    }
    if (!type.storage.isInstance(place)) {
      throw GatewayException.invalid(
          output
              + " is "
              + type.label()
              + ", so give it a "
              + type.storage.getSimpleName()
              + " or a direct buffer that can be written.");
    }
    return place;
  }

  private static boolean fits(Tensor tensor, ByteBuffer buffer) {
    DataType type = tensor.dataType();
    return (long) tensor.count() * type.width() * DirectBuffers.elementBytes(type)
        <= buffer.capacity();
  }

  /** Does what the binding does for a model in this process, and copies each output that fits. */
  static Result copied(Object[] places, Result result) {
    Tensor[] tensors = new Tensor[places.length];
    int buffers = 0;
    for (int i = 0; i < places.length; i++) {
      Tensor made = result.get(i);
      tensors[i] = made;
      if (places[i] == null) {
        continue;
      }
      Object elements = made.dense();
      int length = Array.getLength(elements);
      if (places[i] instanceof ByteBuffer buffer && fits(made, buffer)) {
        Primitives.put(buffer, elements, 0, length);
        buffers++;
      } else if (!(places[i] instanceof ByteBuffer) && Array.getLength(places[i]) == length) {
        System.arraycopy(elements, 0, places[i], 0, length);
      } else {
        continue;
      }
      tensors[i] = new Tensor(made.dataType(), made.shape(), places[i]);
    }
    // Plain Java cannot see where a buffer lies, but it can see that an output has been spoiled.
    for (int i = 0; buffers > 1 && i < places.length; i++) {
      if (places[i] instanceof ByteBuffer && !tensors[i].contentEquals(result.get(i))) {
        throw overlap(result.names().get(i));
      }
    }
    return new Result(result.names(), tensors, result.layout);
  }

  /** Returns the result, unless the binding left a place alone, as too small or as another's. */
  static Result filled(Object @Nullable [] places, Result result) {
    for (int i = 0; places != null && i < places.length; i++) {
      if (places[i] != null && !result.get(i).liesIn(places[i])) {
        if (places[i] instanceof ByteBuffer buffer && fits(result.get(i), buffer)) {
          throw overlap(result.names().get(i));
        }
        throw GatewayException.invalid(
            "Output \""
                + result.names().get(i)
                + "\" is a "
                + result.get(i)
                + ", which does not fit its "
                + (places[i] instanceof ByteBuffer buffer
                    ? "buffer of " + buffer.capacity() + " bytes. Give a larger one."
                    : "array of length "
                        + Array.getLength(places[i])
                        + ". Give one of just that size."));
      }
    }
    return result;
  }
}
