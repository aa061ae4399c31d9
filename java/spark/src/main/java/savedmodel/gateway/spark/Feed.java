package savedmodel.gateway.spark;

import java.util.Arrays;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.UserDefinedType;
import savedmodel.gateway.RaggedTensor;
import savedmodel.gateway.SparseTensor;
import savedmodel.gateway.Tensor;

/**
 * Gathers a column's values into the tensor of one batch. It belongs to one task's thread.
 *
 * <p>A value is offered, and then committed or rolled back, since a row enters a batch only if all
 * of its columns do.
 */
final class Feed {
  /** Says whether an offered value can join the batch. */
  enum Fit {
    FITS,
    HAS_NULL,
    /**
     * The value's shape is not that of the rows before it, and padding would change the answers.
     */
    NEXT_BATCH
  }

  private final InputColumn column;
  private final long[] wanted;
  private final long[] offered;
  private final long[] batchShape;

  /**
   * The first part has the elements. The others have the lengths of the lists at each ragged level,
   * or the indices of a sparse input.
   */
  private final Values[] parts;

  private final int[] committed;
  private int rows;

  Feed(InputColumn column) {
    this.column = column;
    wanted = column.lengths().stream().mapToLong(Long::longValue).toArray();
    offered = new long[wanted.length];
    batchShape = new long[wanted.length];
    parts = new Values[1 + (column.sparse() ? 1 : column.raggedRank())];
    Arrays.setAll(parts, i -> new Values(i == 0 ? column.values() : Values.Type.LONGS));
    committed = new int[parts.length];
  }

  InputColumn column() {
    return column;
  }

  Fit offer(InternalRow row) {
    Arrays.fill(offered, -1);
    try {
      if (!add(row, column.index(), 0)) {
        return Fit.HAS_NULL;
      }
    } catch (ArithmeticException e) {
      throw InputColumn.misfit(column.label(), "a decimal is not a whole number of 64 bits.");
    }
    for (int level = column.raggedRank(); level < offered.length; level++) {
      if (offered[level] < 0) { // An empty list does not show the shape of its items.
        offered[level] = Math.max(wanted[level], 0);
      }
    }
    return rows == 0 || Arrays.equals(offered, batchShape) ? Fit.FITS : Fit.NEXT_BATCH;
  }

  /** Adds one cell of a row or of an array, and returns false if it is or holds a null. */
  private boolean add(SpecializedGetters cells, int index, int level) {
    if (cells.isNullAt(index)) {
      return false;
    }
    if (level == wanted.length) {
      parts[0].add(cells, index, column.element());
    } else if (level + 1 == wanted.length && column.element() instanceof UserDefinedType<?> type) {
      Vector vector = (Vector) type.deserialize(cells.get(index, type.sqlType()));
      noteLength(level, vector.size());
      parts[0].addAll(column.sparse() ? addIndices(vector.toSparse()) : vector.toArray());
    } else {
      ArrayData items = cells.getArray(index);
      int length = items.numElements();
      noteLength(level, length);
      for (int i = 0; i < length; i++) {
        if (!add(items, i, level + 1)) {
          return false;
        }
      }
    }
    return true;
  }

  private double[] addIndices(SparseVector vector) {
    for (int index : vector.indices()) {
      parts[1].add(rows);
      parts[1].add(index);
    }
    return vector.values();
  }

  private void noteLength(int level, int length) {
    if (wanted[level] >= 0 && wanted[level] != length) {
      throw InputColumn.wrongLength(column.label(), length, wanted[level]);
    }
    if (level < column.raggedRank()) {
      parts[1 + level].add(length);
    } else if (offered[level] < 0) {
      offered[level] = length;
    } else if (offered[level] != length) {
      throw InputColumn.misfit(
          column.label(),
          "a value holds arrays of %d and of %d elements. Pad them to one length."
              .formatted(offered[level], length));
    }
  }

  void commit() {
    System.arraycopy(offered, 0, batchShape, 0, offered.length);
    for (int i = 0; i < parts.length; i++) {
      committed[i] = parts[i].size();
    }
    rows++;
  }

  void rollBack() {
    for (int i = 0; i < parts.length; i++) {
      parts[i].truncate(committed[i]);
    }
  }

  void clear() {
    Arrays.fill(committed, 0);
    rollBack();
    rows = 0;
  }

  long bytes() {
    long bytes = 0;
    for (Values part : parts) {
      bytes += part.bytes();
    }
    return bytes;
  }

  Tensor toTensor() {
    if (column.sparse()) {
      int count = parts[0].size();
      return SparseTensor.of(
          parts[1].toTensor(count, 2), parts[0].toTensor(count), rows, batchShape[0]);
    }
    long[][] splits = new long[column.raggedRank()][];
    long items = rows;
    for (int level = 0; level < splits.length; level++) {
      long[] lengths = parts[1 + level].toTensor().toLongArray();
      splits[level] = new long[lengths.length + 1];
      for (int i = 0; i < lengths.length; i++) {
        splits[level][i + 1] = splits[level][i] + lengths[i];
      }
      items = splits[level][lengths.length];
    }
    long[] inner =
        column.reshape() == null
            ? Arrays.copyOfRange(batchShape, splits.length, batchShape.length)
            : column.reshape().stream().mapToLong(Long::longValue).toArray();
    long[] shape = new long[1 + inner.length];
    shape[0] = items;
    System.arraycopy(inner, 0, shape, 1, inner.length);
    Tensor flat = parts[0].toTensor(shape);
    return splits.length == 0 ? flat : RaggedTensor.of(flat, splits);
  }
}
