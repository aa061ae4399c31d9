package savedmodel.gateway.spark;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.struct;
import static org.apache.spark.sql.functions.unwrap_udt;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.objects.Invoke;
import org.apache.spark.sql.catalyst.plans.logical.DeserializeToObject;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MapPartitions;
import org.apache.spark.sql.catalyst.plans.logical.SerializeFromObject;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.ObjectType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.Function1;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Adds a step to a query that maps each partition's rows in the form in which Spark stores them.
 *
 * <p>{@code Dataset.mapPartitions} converts every value to a Java object and back, which changes
 * some: bytes that are not UTF-8, days that the Julian calendar lacks, and a map's repeated keys.
 * Going through an RDD would end a stream, and run a query's shuffles early. So this class builds
 * the plan that {@code mapPartitions} does, without the conversions. That needs Spark's internals.
 */
final class RowStep {
  private static final String ROW = "row";

  /**
   * Maps a partition's rows. Each that it gets is a copy, which it may keep. Each that it returns
   * is read before the next is asked for, so it may return one object again and again.
   */
  interface Mapper extends Serializable {
    Iterator<InternalRow> map(Iterator<InternalRow> rows);
  }

  private RowStep() {}

  /** Returns the query with the step added. The mapper's rows must have the given schema. */
  static Dataset<Row> add(Dataset<?> dataset, Mapper mapper, StructType schema) {
    // Inside the step, columns go by number, since names may repeat.
    String[] numbers = numbered(dataset.schema()).fieldNames();
    LogicalPlan packed = dataset.toDF(numbers).select(struct(col("*"))).queryExecution().analyzed();
    Dataset<Row> mapped =
        org.apache.spark.sql.classic.Dataset.ofRows(
            (SparkSession) dataset.sparkSession(),
            plan(packed, mapper, new WholeRow(numbered(schema))));

    StructField[] fields = schema.fields();
    Column[] columns = new Column[fields.length];
    for (int i = 0; i < fields.length; i++) {
      // Metadata holds ML attributes, and a stream's watermark.
      columns[i] =
          unwrap_udt(col(ROW)).getField("_" + i).as(fields[i].name(), fields[i].metadata());
    }
    return mapped.select(columns);
  }

  private static StructType numbered(StructType schema) {
    StructField[] given = schema.fields();
    StructField[] fields = new StructField[given.length];
    Arrays.setAll(
        fields,
        i -> new StructField("_" + i, given[i].dataType(), given[i].nullable(), Metadata.empty()));
    return new StructType(fields);
  }

  /** Maps a plan whose one column is a struct to a plan whose one column is a {@link WholeRow}. */
  private static LogicalPlan plan(LogicalPlan packed, Mapper mapper, WholeRow type) {
    DataType object = new ObjectType(InternalRow.class);
    // Spark writes the next row over the last, so a row that waits in a batch must be a copy.
    Expression copy =
        new Invoke(packed.output().head(), "copy", object, seq(), seq(), true, false, true);
    LogicalPlan read = new DeserializeToObject(copy, attribute(object), packed);
    LogicalPlan mapped = new MapPartitions(new ScalaMapper(mapper), attribute(type), read);
    NamedExpression row =
        new Alias(
            new BoundReference(0, type, false),
            ROW,
            NamedExpression.newExprId(),
            seq(),
            Option.empty(),
            seq());
    return new SerializeFromObject(seq(List.of(row)), mapped);
  }

  private static Attribute attribute(DataType type) {
    return DataTypeUtils.toAttribute(new StructField("obj", type, false, Metadata.empty()));
  }

  private static <T> Seq<T> seq() {
    return seq(List.of());
  }

  private static <T> Seq<T> seq(List<T> items) {
    return CollectionConverters.asScala(items).toList();
  }

  /**
   * Gives a mapper the shape that a plan takes. It equals only itself, so that Spark never takes
   * the cached rows of one step for those of another: a model may be random.
   */
  private static final class ScalaMapper
      implements Function1<scala.collection.Iterator<Object>, scala.collection.Iterator<Object>>,
          Serializable {
    private static final long serialVersionUID = 1;

    private final Mapper mapper;

    ScalaMapper(Mapper mapper) {
      this.mapper = mapper;
    }

    @Override
    public scala.collection.Iterator<Object> apply(scala.collection.Iterator<Object> objects) {
      Iterator<InternalRow> rows = CollectionConverters.asJava(retyped(objects));
      return retyped(CollectionConverters.asScala(mapper.map(rows)));
    }

    @SuppressWarnings("unchecked") // The plan's objects are the rows, on both sides of the step.
    private static <T> scala.collection.Iterator<T> retyped(scala.collection.Iterator<?> items) {
      return (scala.collection.Iterator<T>) items;
    }
  }
}
