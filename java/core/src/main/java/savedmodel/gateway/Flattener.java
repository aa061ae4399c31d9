package savedmodel.gateway;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.Leaves.Group;
import savedmodel.gateway.internal.values.Elements;
import savedmodel.gateway.internal.values.Flaw;

/**
 * Presents a caller's value to the core, which checks and converts it. Nested arrays and lists go
 * as flat values and the row splits of each level. {@code gateway/_api/encode.py} does this job for
 * Python. An instance flattens one value.
 */
final class Flattener {
  /** Lists that repeat may expand by this many items, which take gigabytes to flatten. */
  static final int MAX_ADDED = 250_000_000;

  static final String TOO_MANY =
      "lists that expand to over 250,000,000 more items than they hold"
          + " (give so many as one tensor)";

  private static final int MAX_DEPTH = 32;
  private static final String TOO_DEEP = "lists nested over " + MAX_DEPTH + " deep";
  private static final long[] SCALAR = {};

  /** A {@code byte[]} holds numbers of this type or, if it is null, one binary string. */
  private final @Nullable DataType bytes;

  private final List<Tensor> levels = new ArrayList<>();

  private Flattener(DataType wanted) {
    this.bytes = wanted == DataType.INT8 || wanted == DataType.UINT8 ? wanted : null;
  }

  static void write(Packet packet, @Nullable Object value, DataType wanted) {
    if (value instanceof Tensor tensor) {
      tensor.write(packet);
    } else {
      new Flattener(wanted).flatten(packet, value);
    }
  }

  private void flatten(Packet packet, @Nullable Object value) {
    DataType primitive = primitiveType(value);
    if (value != null && primitive != null && Array.getLength(value) > 0) {
      Tensor.of(primitive, value).write(packet);
      return;
    }
    boolean isList = isList(value);
    Object[] items = value != null && isList ? children(value) : new Object[] {value};
    boolean measured = false;
    try {
      while (items.length > 0 && commonGroup(items) == Group.LIST) {
        int left = MAX_DEPTH - levels.size();
        String excess = left <= 1 ? TOO_DEEP : null;
        if (excess == null && !measured && mayMultiply(items)) {
          excess = excess(items, left);
          measured = true;
        }
        if (excess != null) {
          levels.clear();
          finish(packet, null, SCALAR, new Flaw(excess, 0));
          return;
        }
        int total = addLevel(items);
        Tensor joined = total == 0 ? null : joinPrimitives(items, total);
        if (joined != null) {
          finish(packet, joined, SCALAR, null);
          return;
        }
        items = joinChildren(items, total);
      }
      Tensor values = items.length == 0 ? null : Leaves.of(items);
      finish(packet, isList || values == null ? values : values.asScalar(), new long[] {0}, null);
    } catch (Flaw flaw) {
      finish(packet, null, isList ? new long[] {items.length} : SCALAR, flaw);
    }
  }

  /** Writes the argument. {@code shape} stands in where there are no values. */
  private void finish(Packet packet, @Nullable Tensor values, long[] shape, @Nullable Flaw flaw) {
    packet.begin(flaw == null ? Packet.ROWS : Packet.INVALID, 1 + levels.size());
    if (values == null) {
      packet.part(DataType.OTHER, shape, null);
    } else {
      values.writePart(packet);
    }
    for (Tensor splits : levels) {
      splits.writePart(packet);
    }
    if (flaw != null) {
      packet.flaw(flaw);
    }
  }

  private @Nullable DataType primitiveType(@Nullable Object value) {
    if (value instanceof float[]) {
      return DataType.FLOAT32;
    } else if (value instanceof long[]) {
      return DataType.INT64;
    } else if (value instanceof int[]) {
      return DataType.INT32;
    } else if (value instanceof double[]) {
      return DataType.FLOAT64;
    } else if (value instanceof boolean[]) {
      return DataType.BOOL;
    } else if (value instanceof short[]) {
      return DataType.INT16;
    }
    return value instanceof byte[] ? bytes : null;
  }

  private boolean isList(@Nullable Object value) {
    return !(value instanceof String || value instanceof Number)
        && (primitiveType(value) != null || value instanceof Object[] || value instanceof List);
  }

  private Group commonGroup(Object[] items) throws Flaw {
    Group first = group(items[0], 0);
    for (int i = 1; i < items.length; i++) {
      first.expect(group(items[i], i), i);
    }
    return first;
  }

  private Group group(Object item, int index) throws Flaw {
    return isList(item) ? Group.LIST : Leaves.group(item, index);
  }

  private static int length(Object list) {
    return list instanceof List<?> items ? items.size() : Array.getLength(list);
  }

  private Object[] children(Object list) {
    if (list instanceof Object[] items) {
      return items;
    }
    return list instanceof List<?> items
        ? items.toArray()
        : Tensor.of(Objects.requireNonNull(primitiveType(list)), list).toList().toArray();
  }

  /**
   * Says whether the levels below these rows may hold far more than the caller has in memory. It
   * looks for repeats only among rows of rows, since rows of scalars are the most numerous.
   */
  private boolean mayMultiply(Object[] rows) {
    if (rows.length < 2) {
      return false;
    }
    long total = 0;
    Object first = null;
    for (Object row : rows) {
      if (total == 0 && length(row) > 0) {
        first = row instanceof List<?> items ? items.get(0) : Array.get(row, 0);
      }
      total += length(row);
    }
    if (total > MAX_ADDED || !isList(first)) {
      return total > MAX_ADDED;
    }
    Set<Object> distinct = Collections.newSetFromMap(new IdentityHashMap<>());
    Collections.addAll(distinct, rows);
    return distinct.size() < rows.length;
  }

  /**
   * Says what is wrong with lists that go on for that many levels, or whose repeats add too many
   * items. It expands nothing: it visits a list once in a level, and counts the ways that lead to
   * it. The counts are doubles, since they can outgrow a long.
   */
  private @Nullable String excess(Object[] rows, int levelsLeft) {
    double added = 0;
    IdentityHashMap<Object, Double> ways = new IdentityHashMap<>();
    countLists(rows, 1, ways);
    for (int level = 1; !ways.isEmpty(); level++) {
      if (level >= levelsLeft) {
        return TOO_DEEP;
      }
      IdentityHashMap<Object, Double> below = new IdentityHashMap<>();
      for (Map.Entry<Object, Double> list : ways.entrySet()) {
        added += (list.getValue() - 1) * length(list.getKey());
        if (primitiveType(list.getKey()) == null) {
          countLists(children(list.getKey()), list.getValue(), below);
        }
      }
      ways = below;
    }
    return added > MAX_ADDED ? TOO_MANY : null;
  }

  private void countLists(Object[] items, double count, IdentityHashMap<Object, Double> ways) {
    for (Object item : items) {
      if (isList(item)) {
        ways.merge(item, count, Double::sum);
      }
    }
  }

  /** Says whether the repeats among the rows of a nested array add too many items. */
  static boolean expandsTooFar(Object[] rows) {
    return new Flattener(DataType.OTHER).excess(rows, Integer.MAX_VALUE) != null;
  }

  /** Adds the row splits of one level, and returns the number of children. */
  private int addLevel(Object[] rows) throws Flaw {
    long[] splits = new long[rows.length + 1];
    for (int i = 0; i < rows.length; i++) {
      splits[i + 1] = splits[i] + length(rows[i]);
      if (splits[i + 1] > Elements.MAX_LENGTH) {
        throw new Flaw("more elements than a Java array can hold", i);
      }
    }
    levels.add(Tensor.of(splits));
    return (int) splits[rows.length];
  }

  /** Joins rows that are primitive arrays of one type, and returns null for any others. */
  private @Nullable Tensor joinPrimitives(Object[] rows, int total) {
    DataType type = primitiveType(rows[0]);
    if (type == null) {
      return null;
    }
    for (Object row : rows) {
      if (row.getClass() != type.storage) {
        return null;
      }
    }
    if (rows.length == 1) {
      return Tensor.of(type, rows[0]);
    }
    Object flat = Array.newInstance(type.storage.componentType(), total);
    int next = 0;
    for (Object row : rows) {
      int length = Array.getLength(row);
      System.arraycopy(row, 0, flat, next, length);
      next += length;
    }
    return Tensor.of(type, flat);
  }

  private Object[] joinChildren(Object[] rows, int total) {
    List<Object> items = new ArrayList<>(total);
    for (Object row : rows) {
      items.addAll(Arrays.asList(children(row)));
    }
    return items.toArray();
  }
}
