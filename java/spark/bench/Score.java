import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Scanner;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import savedmodel.gateway.spark.SavedModelTransformer;

/**
 * Scores Parquet rows with the transformer, as the gateway's side of bench/spark.py. Its arguments
 * are the model, the names of its input and output, and the rows' folder. For each line of input it
 * writes the scores to that folder, and prints the time.
 */
public class Score {
  public static void main(String[] args) {
    SparkSession spark = SparkSession.builder().getOrCreate();
    Dataset<Row> scored =
        new SavedModelTransformer()
            .setModelPath(args[0])
            .setInputCol(args[1], "x")
            .setOutputCol(args[2], "y")
            .transform(spark.read().parquet(args[3]))
            .select("id", "y");
    for (Scanner orders = new Scanner(System.in, UTF_8); orders.hasNextLine(); ) {
      String output = orders.nextLine();
      long start = System.nanoTime();
      scored.write().mode("overwrite").parquet(output);
      double seconds = (System.nanoTime() - start) / 1e9;
      System.out.println(
          "{\"seconds\": " + seconds + ", \"pid\": " + ProcessHandle.current().pid() + "}");
    }
    spark.stop();
  }
}
