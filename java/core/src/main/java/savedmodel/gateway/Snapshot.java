package savedmodel.gateway;

import java.lang.reflect.Array;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Copies the inputs of an async call that must wait for a version, so that its caller may reuse
 * them. They cannot be laid out yet, since that version's types are not known. Lists that are
 * shared stay shared, so a copy is no larger than its original.
 */
final class Snapshot {
  private final IdentityHashMap<Object, Object> copies = new IdentityHashMap<>();
  private final Deque<@Nullable Object[]> unfinished = new ArrayDeque<>();

  private Snapshot() {}

  static Map<String, ?> of(Map<String, ?> inputs) {
    Snapshot snapshot = new Snapshot();
    Map<String, @Nullable Object> kept = new HashMap<>();
    inputs.forEach((name, value) -> kept.put(name, snapshot.copy(value)));
    for (@Nullable Object[] items; (items = snapshot.unfinished.poll()) != null; ) {
      for (int i = 0; i < items.length; i++) {
        items[i] = snapshot.copy(items[i]);
      }
    }
    return kept;
  }

  private @Nullable Object copy(@Nullable Object value) {
    if (value instanceof CharSequence text) {
      return text.toString();
    }
    if (value instanceof Tensor tensor) {
      return tensor.copy();
    }
    if (value == null || !(value instanceof List || value.getClass().isArray())) {
      return value;
    }
    return copies.computeIfAbsent(value, this::copyOfList);
  }

  private Object copyOfList(Object list) {
    Object array = list instanceof List<?> items ? items.toArray() : list;
    if (!(array instanceof Object[] items)) {
      return ofPrimitives(array);
    }
    @Nullable Object[] copy = new Object[items.length];
    System.arraycopy(items, 0, copy, 0, items.length);
    unfinished.add(copy);
    return copy;
  }

  static Object ofPrimitives(Object array) {
    int length = Array.getLength(array);
    Object copy = Array.newInstance(array.getClass().componentType(), length);
    System.arraycopy(array, 0, copy, 0, length);
    return copy;
  }
}
