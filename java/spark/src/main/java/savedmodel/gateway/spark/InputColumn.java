package savedmodel.gateway.spark;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.TensorSpec;

/**
 * Describes how a column feeds one input of a signature, whose first dimension is the rows.
 *
 * @param label the start of an error message, which names the column and the input
 * @param element the type of what the column's arrays hold, or of the column if it has none
 * @param lengths how many items each level of a value's nesting must have, or -1 for any number
 * @param reshape the shape that a flat value takes, or null if its nesting is its shape
 * @param raggedRank how many of the levels are ragged
 * @param singly whether the model was traced for one row a call
 */
record InputColumn(
    String input,
    String column,
    int index,
    String label,
    DataType element,
    Values.Type values,
    List<Long> lengths,
    @Nullable List<Long> reshape,
    int raggedRank,
    boolean sparse,
    boolean singly)
    implements Serializable {

  /** Says whether two rows can differ in shape, and so cannot lie in one tensor. */
  boolean variesInShape() {
    return lengths.stream().skip(raggedRank).anyMatch(length -> length < 0);
  }

  static InputColumn of(TensorSpec spec, StructField field, int index) {
    DataType element = field.dataType();
    int depth = 0;
    while (element instanceof ArrayType array) {
      element = array.elementType();
      depth++;
    }
    boolean holdsVectors = element.equals(SQLDataTypes.VectorType());
    if (holdsVectors) {
      depth++;
    }
    String label =
        "Column \"%s\" (%s) does not fit input \"%s\" (%s)"
            .formatted(field.name(), field.dataType().simpleString(), spec.name(), spec);
    Values.Type values = valuesFor(spec, holdsVectors ? DataTypes.DoubleType : element, label);

    boolean isVector = field.dataType().equals(SQLDataTypes.VectorType());
    boolean sparse = spec.kind() == TensorSpec.Kind.SPARSE;
    int raggedRank = spec.kind() == TensorSpec.Kind.RAGGED ? spec.tensors().size() - 1 : 0;
    List<Long> shape =
        spec.shape()
            .map(sizes -> Arrays.stream(sizes).boxed().toList())
            .orElse(Collections.nCopies(Math.max(depth, raggedRank) + 1, -1L));
    if (shape.isEmpty() || (shape.get(0) != -1 && shape.get(0) != 1)) {
      throw misfit(
          label, "the input has no dimension for rows. Export it with a first dimension of None.");
    }
    if (sparse && !(isVector && shape.size() == 2)) {
      throw misfit(label, "a sparse input must have two dimensions, and takes an ML vector.");
    }

    List<Long> lengths = List.copyOf(shape.subList(1, shape.size()));
    List<Long> reshape = null;
    if (depth != lengths.size()) {
      long count = lengths.contains(-1L) ? -1 : lengths.stream().reduce(1L, (a, b) -> a * b);
      boolean flat = depth == 0 ? count == 1 : depth == 1 && lengths.size() > 1 && count >= 0;
      if (raggedRank > 0 || !flat) {
        throw misfit(
            label,
            "a row must be %s."
                .formatted(
                    lengths.isEmpty()
                        ? "one value"
                        : "an array nested " + lengths.size() + " deep"));
      }
      reshape = lengths;
      lengths = depth == 0 ? List.of() : List.of(count);
    }
    long declared = isVector ? AttributeGroup.fromStructField(field).size() : -1;
    if (declared >= 0 && lengths.get(0) >= 0 && declared != lengths.get(0)) {
      throw wrongLength(label, declared, lengths.get(0));
    }
    boolean singly = shape.get(0) == 1;
    return new InputColumn(
        spec.name(),
        field.name(),
        index,
        label,
        element,
        values,
        lengths,
        reshape,
        raggedRank,
        sparse,
        singly);
  }

  /**
   * Chooses the array that a column is gathered in. Numbers keep their precision in it: the core
   * converts them, and refuses one that it cannot.
   */
  private static Values.Type valuesFor(TensorSpec spec, DataType element, String label) {
    return switch (spec.dataType()) {
      case STRING -> {
        if (element instanceof StringType || element instanceof BinaryType) {
          yield Values.Type.BYTES;
        }
        throw misfit(label, "it must hold strings or binary. Cast it.");
      }
      case BOOL -> {
        if (element instanceof BooleanType) {
          yield Values.Type.BOOLEANS;
        }
        throw misfit(label, "it must hold booleans. Cast it.");
      }
      case OTHER -> throw misfit(label, "no column can. Export it with numbers or strings.");
      case FLOAT16, BFLOAT16, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128 ->
          numbers(element, Values.Type.DOUBLES, label);
      default -> numbers(element, Values.Type.LONGS, label);
    };
  }

  private static Values.Type numbers(DataType element, Values.Type forExact, String label) {
    if (!(element instanceof NumericType)) {
      throw misfit(label, "it must hold numbers. Cast it.");
    }
    if (element instanceof FloatType) {
      return Values.Type.FLOATS;
    }
    return element instanceof DoubleType ? Values.Type.DOUBLES : forExact;
  }

  static GatewayException wrongLength(String label, long found, long wanted) {
    return misfit(label, "a value has %d elements where %d are needed.".formatted(found, wanted));
  }

  static GatewayException misfit(String label, String why) {
    return Failures.invalid("%s: %s", label, why);
  }
}
