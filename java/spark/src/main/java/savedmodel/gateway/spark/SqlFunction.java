package savedmodel.gateway.spark;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.catalog.functions.ScalarFunction;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.Signature;

/**
 * Is one use of a stage as a function in a query. Spark gives a function one row at a time.
 *
 * @param canonicalName the same for all uses of one registration
 * @param arguments the types of the call's arguments
 * @param columns the columns that the scorer reads: the arguments, or the fields of the only one
 */
record SqlFunction(
    String name, String canonicalName, List<DataType> arguments, StructType columns, Scorer scorer)
    implements ScalarFunction<Object> {

  /**
   * Adds a function to a session. Spark's public way, {@code udf().register}, tells a function
   * nothing of its arguments' types, and converts their values.
   *
   * @param order the columns that the arguments stand for
   */
  static void register(
      SparkSession spark, String name, List<String> order, Function<StructType, Scorer> bind) {
    String id = name + "-" + UUID.randomUUID();
    spark
        .sessionState()
        .functionRegistry()
        .createOrReplaceTempFunction(
            name,
            given -> {
              List<DataType> types =
                  SparkRelease.list(given).stream().map(Expression::dataType).toList();
              StructType columns = columns(name, order, types);
              return SparkRelease.apply(
                  new SqlFunction(name, id, types, columns, bind.apply(columns)), given);
            },
            "java_udf");
  }

  /** Lists the columns that were set, and then those of the other required inputs, by name. */
  static List<String> order(Signature signature, Map<String, String> inputMapping) {
    List<String> columns = new ArrayList<>(inputMapping.values());
    signature.inputs().values().stream()
        .filter(input -> !input.optional() && !inputMapping.containsKey(input.name()))
        .map(input -> input.name())
        .sorted()
        .forEach(columns::add);
    return columns.stream().distinct().toList();
  }

  private static boolean isOneStruct(List<DataType> types) {
    return types.size() == 1 && types.get(0) instanceof StructType;
  }

  private static StructType columns(String name, List<String> order, List<DataType> types) {
    if (isOneStruct(types)) {
      return (StructType) types.get(0);
    }
    if (types.size() != order.size()) {
      throw Failures.invalid(
          "The function %s(%s) was given %d arguments. Give those, or one struct with those"
              + " fields.",
          name, String.join(", ", order), types.size());
    }
    StructType columns = new StructType();
    for (int i = 0; i < order.size(); i++) {
      columns = columns.add(order.get(i), types.get(i));
    }
    return columns;
  }

  @Override
  public DataType[] inputTypes() {
    return arguments.toArray(DataType[]::new);
  }

  private StructField[] outputs() {
    StructField[] all = scorer.binding().schema().fields();
    return Arrays.copyOfRange(all, columns.length(), all.length);
  }

  @Override
  public DataType resultType() {
    StructField[] outputs = outputs();
    return outputs.length == 1 ? outputs[0].dataType() : new StructType(outputs);
  }

  @Override
  public @Nullable Object produceResult(InternalRow given) {
    InternalRow row = given;
    if (isOneStruct(arguments)) {
      int width = columns.length();
      row = given.isNullAt(0) ? new GenericInternalRow(width) : given.getStruct(0, width);
    }
    InternalRow scored = scorer.one(row);
    if (scored == null || scored.isNullAt(columns.length())) {
      return null;
    }
    List<OutputColumn> outputs = scorer.binding().outputs();
    Object[] values = new Object[outputs.size()];
    Arrays.setAll(values, i -> scored.get(columns.length() + i, outputs.get(i).type()));
    return values.length == 1 ? values[0] : new GenericInternalRow(values);
  }
}
