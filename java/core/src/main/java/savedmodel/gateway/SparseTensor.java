package savedmodel.gateway;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import savedmodel.gateway.internal.values.Elements;

/**
 * Holds values at given indices, laid out as in {@code tf.SparseTensor}. Its {@link #shape} is the
 * dense one.
 */
public final class SparseTensor extends Tensor {
  private final Tensor indices;
  private final Tensor values;

  SparseTensor(Tensor indices, Tensor values, long[] denseShape) {
    super(values.dataType(), denseShape, null);
    this.indices = indices;
    this.values = values;
  }

  /**
   * Makes one from its parts. A call checks the indices against the dense shape.
   *
   * @param indices one row for each value, with its position in each dimension
   * @param values a vector of the values
   * @param denseShape the size of each dimension
   * @return the sparse tensor
   */
  public static SparseTensor of(long[][] indices, Tensor values, long... denseShape) {
    int rank = indices.length == 0 || indices[0] == null ? denseShape.length : indices[0].length;
    long[] flat = new long[Math.multiplyExact(indices.length, rank)];
    for (int row = 0; row < indices.length; row++) {
      if (indices[row] == null || indices[row].length != rank) {
        throw GatewayException.invalid("The sparse indices are jagged. Give rows of one length.");
      }
      System.arraycopy(indices[row], 0, flat, row * rank, rank);
    }
    return of(Tensor.of(flat, indices.length, rank), values, denseShape);
  }

  /**
   * Makes one whose indices are a tensor already.
   *
   * @param indices integers of shape [number of values, rank]
   * @param values a vector of the values
   * @param denseShape the size of each dimension
   * @return the sparse tensor
   */
  public static SparseTensor of(Tensor indices, Tensor values, long... denseShape) {
    return new SparseTensor(indices.asPart(), values.asPart(), denseShape.clone());
  }

  /** {@return the position of each value, with shape [number of values, rank]} */
  public Tensor indices() {
    return indices;
  }

  /** {@return a vector of the values, in the order of their indices} */
  public Tensor values() {
    return values;
  }

  /** {@return the size of each dimension, as {@link #shape} does} */
  public long[] denseShape() {
    return shape();
  }

  /** {@return the dense form, with zero, false or "" where there is no value} */
  @Override
  public List<Object> toList() {
    long[] shape = shape();
    long size = Elements.product(shape, shape.length);
    if (size < 0 || size > Elements.MAX_LENGTH) {
      throw GatewayException.invalid(
          "No list can hold the dense shape "
              + Arrays.toString(shape)
              + ". Read indices() and values().");
    }
    List<Object> flat = new ArrayList<>(Collections.nCopies((int) size, zero()));
    long[] at = indices.toLongArray();
    int next = 0;
    for (Object value : values.toList()) {
      long offset = 0;
      for (long length : shape) {
        offset = offset * length + Objects.checkIndex(at[next++], length);
      }
      flat.set((int) offset, value);
    }
    return Elements.nest(flat, shape);
  }

  private Object zero() {
    DataType type = dataType();
    return type == DataType.STRING
        ? ""
        : Elements.boxed(type, Array.newInstance(type.storage.componentType(), 2), 0);
  }

  @Override
  boolean hasPartsOf(Tensor other) {
    SparseTensor that = (SparseTensor) other;
    return values.contentEquals(that.values) && indices.hasIndicesOf(that.indices);
  }

  @Override
  void write(Packet packet) {
    packet.begin(Packet.SPARSE, 3);
    indices.writePart(packet);
    values.writePart(packet);
    Tensor.of(shape()).writePart(packet);
  }
}
