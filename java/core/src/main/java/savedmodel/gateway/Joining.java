package savedmodel.gateway;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.LongStream;
import savedmodel.gateway.internal.values.Elements;

/** Concatenates the values that one output had in several calls, along the first dimension. */
final class Joining {
  private Joining() {}

  static Tensor rows(String output, List<Tensor> parts) {
    if (parts.get(0) instanceof RaggedTensor) {
      return ragged(output, each(parts, RaggedTensor.class::cast));
    }
    return parts.get(0) instanceof SparseTensor
        ? sparse(output, each(parts, SparseTensor.class::cast))
        : dense(output, parts);
  }

  private static Tensor dense(String output, List<Tensor> parts) {
    Tensor first = parts.get(0);
    DataType type = first.dataType();
    long[] shape = first.shape();
    shape[0] = 0;
    for (Tensor part : parts) {
      long[] other = part.shape();
      if (!Arrays.equals(shape, 1, shape.length, other, 1, other.length)) {
        throw GatewayException.invalid(
            ("Output \"%s\" is a %s in one batch and a %s in another, so its rows cannot be joined."
                    + " Export it as a ragged tensor or with a fixed size, or use call().")
                .formatted(output, first, part));
      }
      shape[0] += other[0];
    }
    long length = Elements.product(shape, shape.length) * type.width();
    if (length > Elements.MAX_LENGTH) {
      throw new GatewayException(
          StatusCode.RESOURCE_EXHAUSTED,
          "Output \"" + output + "\" is too large for a Java array. Give fewer rows at once.");
    }
    List<Object> arrays =
        each(parts, type == DataType.STRING ? Tensor::toByteArrays : Tensor::dense);
    Object flat = Array.newInstance(arrays.get(0).getClass().componentType(), (int) length);
    int filled = 0;
    for (Object array : arrays) {
      System.arraycopy(array, 0, flat, filled, Array.getLength(array));
      filled += Array.getLength(array);
    }
    return Tensor.of(type, flat, shape);
  }

  private static Tensor ragged(String output, List<RaggedTensor> parts) {
    List<Tensor> levels = new ArrayList<>();
    for (Tensor like : parts.get(0).nestedRowSplits()) {
      LongStream.Builder joined = LongStream.builder().add(0);
      long start = 0;
      for (RaggedTensor part : parts) {
        long[] splits = part.nestedRowSplits().get(levels.size()).toLongArray();
        for (int i = 1; i < splits.length; i++) {
          joined.add(start + splits[i]);
        }
        start += splits[splits.length - 1];
      }
      levels.add(
          like.dataType() == DataType.INT32
              ? Tensor.of(joined.build().mapToInt(Math::toIntExact).toArray())
              : Tensor.of(joined.build().toArray()));
    }
    return new RaggedTensor(
        dense(output, each(parts, RaggedTensor::flatValues)), List.copyOf(levels));
  }

  /** Each other dimension gets the largest size that it has in a part. */
  private static Tensor sparse(String output, List<SparseTensor> parts) {
    long[] shape = new long[parts.get(0).shape().length];
    List<Tensor> indices = new ArrayList<>();
    for (SparseTensor part : parts) {
      long[] moved = part.indices().toLongArray().clone();
      for (int i = 0; i < moved.length; i += shape.length) {
        moved[i] += shape[0];
      }
      indices.add(Tensor.of(moved, part.indices().shape()));
      long[] other = part.shape();
      Arrays.setAll(shape, i -> i == 0 ? shape[0] + other[0] : Math.max(shape[i], other[i]));
    }
    return new SparseTensor(
        dense(output, indices), dense(output, each(parts, SparseTensor::values)), shape);
  }

  private static <A, B> List<B> each(List<A> items, Function<A, B> change) {
    return items.stream().map(change).toList();
  }
}
