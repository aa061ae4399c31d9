package savedmodel.gateway.spark;

import static org.apache.spark.sql.functions.col;

import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import savedmodel.gateway.SavedModelBundle;

/**
 * Runs the model as one step of a query. Spark sends it with each task, so it carries all that a
 * task needs to know.
 */
record Scorer(String url, List<String> tags, PythonSetting python, Binding binding, int batchSize)
    implements MapPartitionsFunction<Row, Row> {

  /**
   * Adds the step to a query. Inside the step, columns go by number, since names may repeat.
   * Strings cross it as bytes: both Spark and TensorFlow store them so, and neither promises UTF-8.
   */
  Dataset<Row> applyTo(Dataset<?> dataset) {
    StructField[] fields = binding.schema().fields();
    String[] numbered = new String[dataset.schema().length()];
    Column[] before = new Column[numbered.length];
    Column[] after = new Column[fields.length];
    StructType inside = new StructType();
    for (int i = 0; i < fields.length; i++) {
      String name = "_" + i;
      DataType type = fields[i].dataType();
      DataType carried = withBytes(type);
      if (i < numbered.length) {
        numbered[i] = name;
        before[i] = cast(name, type, carried).as(name);
      }
      inside = inside.add(name, carried, fields[i].nullable());
      // Metadata holds ML attributes, and a stream's watermark.
      after[i] = cast(name, carried, type).as(fields[i].name(), fields[i].metadata());
    }
    return dataset
        .toDF(numbered)
        .select(before)
        .mapPartitions(this, Encoders.row(inside))
        .select(after);
  }

  private static Column cast(String name, DataType from, DataType to) {
    return from.equals(to) ? col(name) : col(name).cast(to);
  }

  private static DataType withBytes(DataType type) {
    if (type instanceof ArrayType array) {
      return DataTypes.createArrayType(withBytes(array.elementType()), array.containsNull());
    }
    return type instanceof StringType ? DataTypes.BinaryType : type;
  }

  @Override
  public Iterator<Row> call(Iterator<Row> rows) {
    if (!rows.hasNext()) {
      return Collections.emptyIterator();
    }
    SavedModelBundle model = LoadedModels.forTask(url, tags, python);
    return new Batches(rows, model.function(binding.signature()), binding, batchSize);
  }
}
