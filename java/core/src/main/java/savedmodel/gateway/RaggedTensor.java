package savedmodel.gateway;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Holds rows of different lengths, laid out as in {@code tf.RaggedTensor}. As an input, nested
 * lists do as well.
 */
public final class RaggedTensor extends Tensor {
  private final Tensor flatValues;
  private final List<Tensor> nestedRowSplits;

  RaggedTensor(Tensor flatValues, List<Tensor> nestedRowSplits) {
    super(flatValues.dataType(), shapeOf(flatValues, nestedRowSplits), null);
    this.flatValues = flatValues;
    this.nestedRowSplits = nestedRowSplits;
  }

  /**
   * Makes one from its parts, which it does not copy. Values 1, 2, 3 with the splits 0, 2, 3 are
   * [[1, 2], [3]]. A call checks the splits.
   *
   * @param flatValues a dense tensor of all the rows, end to end
   * @param nestedRowSplits for each ragged dimension from the outermost, where each row begins, and
   *     then the end
   * @return the ragged tensor
   */
  public static RaggedTensor of(Tensor flatValues, long[]... nestedRowSplits) {
    List<Tensor> splits = Arrays.stream(nestedRowSplits).map(level -> Tensor.of(level)).toList();
    return new RaggedTensor(flatValues.asPart(), splits);
  }

  private static long[] shapeOf(Tensor values, List<Tensor> splits) {
    long[] inner = values.shape();
    if (splits.isEmpty()) {
      return inner;
    }
    long[] shape = new long[splits.size() + inner.length];
    System.arraycopy(inner, 0, shape, splits.size(), inner.length);
    Arrays.fill(shape, 1, Math.min(splits.size() + 1, shape.length), -1);
    shape[0] = splits.get(0).count() - 1L;
    return shape;
  }

  /** {@return a dense tensor of all the rows, end to end} */
  public Tensor flatValues() {
    return flatValues;
  }

  /**
   * {@return a vector of int64 or int32 for each ragged dimension, from the outermost} Each says
   * where the rows begin, and then the end.
   */
  public List<Tensor> nestedRowSplits() {
    return nestedRowSplits;
  }

  @Override
  public List<Object> toList() {
    List<Object> level = flatValues.toList();
    for (int depth = nestedRowSplits.size() - 1; depth >= 0; depth--) {
      long[] splits = nestedRowSplits.get(depth).toLongArray();
      List<Object> rows = new ArrayList<>(splits.length);
      for (int row = 0; row + 1 < splits.length; row++) {
        rows.add(
            new ArrayList<>(
                level.subList(Math.toIntExact(splits[row]), Math.toIntExact(splits[row + 1]))));
      }
      level = rows;
    }
    return level;
  }

  @Override
  long[] rowSplits() {
    if (nestedRowSplits.isEmpty()) {
      return flatValues.rowSplits();
    }
    long[] splits = nestedRowSplits.get(0).toLongArray();
    if (splits.length == 0
        || flatValues.shape().length != 1
        || splits[0] != 0
        || splits[splits.length - 1] != flatValues.count()
        || IntStream.range(1, splits.length).anyMatch(i -> splits[i] < splits[i - 1])) {
      throw GatewayException.invalid(
          "The row splits must rise from 0 to the length of a vector of values, but the values are"
              + " a "
              + flatValues
              + ".");
    }
    return splits;
  }

  @Override
  boolean hasPartsOf(Tensor other) {
    RaggedTensor that = (RaggedTensor) other;
    int levels = nestedRowSplits.size();
    return levels == that.nestedRowSplits.size()
        && flatValues.contentEquals(that.flatValues)
        && IntStream.range(0, levels)
            .allMatch(i -> nestedRowSplits.get(i).hasIndicesOf(that.nestedRowSplits.get(i)));
  }

  @Override
  void write(Packet packet) {
    packet.begin(Packet.ROWS, 1 + nestedRowSplits.size());
    flatValues.writePart(packet);
    for (Tensor splits : nestedRowSplits) {
      splits.writePart(packet);
    }
  }
}
