import java.util.Arrays;
import java.util.List;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.Transformer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import savedmodel.gateway.spark.SavedModelTransformer;

/** Runs the stage and the pipeline in the stored FOLDER of a release, and prints NAME=JSON. */
public final class OpenStages {
  private OpenStages() {}

  public static void main(String[] arguments) {
    SparkSession spark = SparkSession.builder().getOrCreate();
    SavedModelTransformer stage = SavedModelTransformer.load(arguments[0] + "/spark-stage");
    System.out.println("uid=\"" + stage.uid() + "\"");
    System.out.println("tags=" + stage.tags().jsonEncode(stage.getOrDefault(stage.tags())));
    show("stage", stage, column(spark, "value", Arrays.asList(1f, 2f, 3f)));
    stage.setAssumeIndependentRows(true);
    show("vouched", stage, column(spark, "value", Arrays.asList(1f, 2f, 3f)));
    show("null", stage, column(spark, "value", Arrays.asList((Float) null)));
    PipelineModel pipeline = PipelineModel.load(arguments[0] + "/spark-pipeline");
    show("pipeline", pipeline, column(spark, "x", List.of(1f, 2f)));
    spark.stop();
  }

  /** The rows are in one partition, so that only the batch size divides them. */
  private static Dataset<Row> column(SparkSession spark, String name, List<Float> values) {
    return spark.createDataset(values, Encoders.FLOAT()).toDF(name).coalesce(1);
  }

  private static void show(String name, Transformer transformer, Dataset<Row> input) {
    List<Row> rows = transformer.transform(input).collectAsList();
    System.out.println(name + "=" + rows.stream().map(Row::json).toList());
  }
}
