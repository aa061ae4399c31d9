import org.apache.spark.sql.SparkSession;
import savedmodel.gateway.spark.SavedModelTransformer;

/**
 * Scores Parquet rows with the transformer, as the gateway's side of bench/spark.py. Its arguments
 * are the model, its input's name, the rows' folder and the output's folder.
 */
public class Score {
  public static void main(String[] args) {
    SparkSession spark = SparkSession.builder().getOrCreate();
    new SavedModelTransformer()
        .setModelPath(args[0])
        .setInputCol(args[1], "x")
        .setOutputCol("output_0", "y")
        .transform(spark.read().parquet(args[2]))
        .select("id", "y")
        .write()
        .parquet(args[3]);
    spark.stop();
  }
}
