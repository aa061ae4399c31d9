package savedmodel.gateway.spark;

import java.io.Serializable;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntUnaryOperator;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.unsafe.types.UTF8String;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.RaggedTensor;
import savedmodel.gateway.Tensor;
import savedmodel.gateway.TensorSpec;

/**
 * Turns one output of a signature into a column. The output's first dimension is the rows, and each
 * further one becomes a level of array.
 *
 * @param rank -1 if the signature does not say, and then a row's elements make one flat array
 */
record OutputColumn(String output, DataType type, int rank) implements Serializable {

  static OutputColumn of(TensorSpec spec, boolean singly) {
    if (spec.kind() == TensorSpec.Kind.SPARSE) {
      throw refusal(spec, "is sparse");
    }
    long[] shape = spec.shape().orElse(null);
    if (shape != null && (shape.length == 0 || !(shape[0] == -1 || (shape[0] == 1 && singly)))) {
      throw refusal(spec, "has no dimension for rows");
    }
    DataType type = elementType(spec);
    for (int level = 1; level < (shape == null ? 2 : shape.length); level++) {
      type = DataTypes.createArrayType(type, false);
    }
    return new OutputColumn(spec.name(), type, shape == null ? -1 : shape.length);
  }

  private static DataType elementType(TensorSpec spec) {
    return switch (spec.dataType()) {
      case FLOAT16, BFLOAT16, FLOAT32 -> DataTypes.FloatType;
      case FLOAT64 -> DataTypes.DoubleType;
      case INT8, INT16, INT32, UINT8, UINT16 -> DataTypes.IntegerType;
      case INT64, UINT32 -> DataTypes.LongType;
      case UINT64 -> DataTypes.createDecimalType(20, 0);
      case BOOL -> DataTypes.BooleanType;
      case STRING -> isBinary(spec.name()) ? DataTypes.BinaryType : DataTypes.StringType;
      case COMPLEX64, COMPLEX128, OTHER -> throw refusal(spec, "has a type that Spark lacks");
    };
  }

  /** In TensorFlow Serving too, a name that ends in "_bytes" marks binary data. */
  private static boolean isBinary(String output) {
    return output.endsWith("_bytes");
  }

  private static GatewayException refusal(TensorSpec spec, String why) {
    return Failures.invalid(
        "Output \"%s\" (%s) %s, so it cannot be a column. Name the outputs to keep with"
            + " setOutputCol, or export it in another form.",
        spec.name(), spec, why);
  }

  /** Returns the value of each row, in the form in which Spark stores the column's type. */
  Object[] split(Tensor tensor, int rows) {
    long[] shape = tensor.shape();
    if (shape.length == 0 || shape[0] != rows || (rank >= 0 && shape.length != rank)) {
      throw Failures.invalid(
          "Output \"%s\" has shape %s for %d rows, so it cannot be a column of %s. Name the outputs"
              + " to keep with setOutputCol, or export it with one entry for each row.",
          output, Arrays.toString(shape), rows, type.simpleString());
    }
    // Each level's function says where an item begins among the items of the level below.
    List<IntUnaryOperator> starts = new ArrayList<>();
    Tensor dense = tensor;
    if (tensor instanceof RaggedTensor ragged) {
      dense = ragged.flatValues();
      for (Tensor level : ragged.nestedRowSplits()) {
        long[] splits = level.toLongArray();
        starts.add(item -> (int) splits[item]);
      }
    }
    Arrays.stream(dense.shape()).skip(1).forEach(size -> starts.add(item -> (int) (item * size)));
    List<IntUnaryOperator> levels =
        rank >= 0
            ? starts
            : List.of(starts.stream().reduce(item -> item, IntUnaryOperator::andThen));
    Object flat = elements(dense);
    Object[] values = new Object[rows];
    Arrays.setAll(values, row -> item(flat, levels, 0, row));
    return values;
  }

  private static Object item(Object flat, List<IntUnaryOperator> levels, int level, int index) {
    if (level == levels.size()) {
      return Array.get(flat, index);
    }
    int start = levels.get(level).applyAsInt(index);
    int length = levels.get(level).applyAsInt(index + 1) - start;
    if (level + 1 == levels.size()) {
      Object slice = Array.newInstance(flat.getClass().getComponentType(), length);
      System.arraycopy(flat, start, slice, 0, length);
      return ArrayData.toArrayData(slice);
    }
    Object[] items = new Object[length];
    Arrays.setAll(items, i -> item(flat, levels, level + 1, start + i));
    return ArrayData.toArrayData(items);
  }

  private Object elements(Tensor dense) {
    return switch (dense.dataType()) {
      case FLOAT16, BFLOAT16, FLOAT32 -> dense.toFloatArray();
      case FLOAT64 -> dense.toDoubleArray();
      case INT64, UINT32 -> dense.toLongArray();
      case UINT64 ->
          Arrays.stream(dense.toLongArray())
              .mapToObj(bits -> Decimal.apply(Long.toUnsignedString(bits)))
              .toArray();
      case BOOL -> dense.toBooleanArray();
      case STRING ->
          isBinary(output)
              ? dense.toByteArrays()
              : Arrays.stream(dense.toByteArrays()).map(UTF8String::fromBytes).toArray();
      default -> dense.toIntArray();
    };
  }
}
