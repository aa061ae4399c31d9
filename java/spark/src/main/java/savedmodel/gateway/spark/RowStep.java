package savedmodel.gateway.spark;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.struct;
import static org.apache.spark.sql.functions.unwrap_udt;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.function.Function;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Adds a step to a query that maps each partition's rows in the form in which Spark stores them.
 *
 * <p>A plain {@code Dataset.mapPartitions} converts every value to a Java object and back, which
 * changes some: bytes that are not UTF-8, days that the Julian calendar lacks, and a map's repeated
 * keys. Going through an RDD would end a stream, and run a query's shuffles early. So a row passes
 * through {@code mapPartitions} as one value of a user-defined type, which converts nothing.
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
    MapPartitionsFunction<Row, Row> step =
        rows ->
            mapped(
                mapper.map(mapped(rows, row -> ((StoredRow) row.get(0)).row)),
                row -> RowFactory.create(new StoredRow(row)));
    // Inside the step, columns go by number, since names may repeat.
    StructType given = numbered(dataset.schema());
    Dataset<Row> mapped =
        dataset
            .toDF(given.fieldNames())
            .select(struct(col("*")).as(ROW))
            .as(stored(given))
            .mapPartitions(step, stored(numbered(schema)));

    StructField[] fields = schema.fields();
    Column[] columns = new Column[fields.length];
    for (int i = 0; i < fields.length; i++) {
      // Metadata holds ML attributes, and a stream's watermark.
      columns[i] =
          unwrap_udt(col(ROW)).getField("_" + i).as(fields[i].name(), fields[i].metadata());
    }
    return mapped.select(columns);
  }

  private static Encoder<Row> stored(StructType fields) {
    return Encoders.row(new StructType().add(ROW, new StoredRow.Type(fields), false));
  }

  private static StructType numbered(StructType schema) {
    StructField[] given = schema.fields();
    StructField[] fields = new StructField[given.length];
    Arrays.setAll(
        fields,
        i -> new StructField("_" + i, given[i].dataType(), given[i].nullable(), Metadata.empty()));
    return new StructType(fields);
  }

  private static <A, B> Iterator<B> mapped(Iterator<A> items, Function<A, B> function) {
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return items.hasNext();
      }

      @Override
      public B next() {
        return function.apply(items.next());
      }
    };
  }
}
