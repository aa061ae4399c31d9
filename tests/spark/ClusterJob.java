import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.spark_partition_id;
import static org.apache.spark.sql.functions.udf;

import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.streaming.Trigger;
import org.apache.spark.sql.types.DataTypes;
import savedmodel.gateway.spark.SavedModelTransformer;

/**
 * Scores FOLDER/rows with the models in FOLDER/models, for cluster_suite.py. Its one argument is
 * FOLDER.
 */
public class ClusterJob {
  private static final int PARTITIONS = 8;

  public static void main(String[] args) throws Exception {
    String folder = args[0];
    SparkSession spark = SparkSession.builder().getOrCreate();
    Dataset<Row> rows = spark.read().parquet(folder + "/rows");

    Dataset<Row> scored =
        stage(folder, "network")
            .transform(stage(folder, "tokenizer").transform(rows.repartition(PARTITIONS)));
    UDF1<Integer, Long> gate = call -> waitAtGate(folder);
    Column process = udf(gate, DataTypes.LongType).asNondeterministic().apply(col("call"));
    scored
        .withColumn("process", process)
        .withColumn("partition", spark_partition_id())
        .write()
        .parquet(folder + "/scored");

    stage(folder, "versions/2").register(spark, "add_two");
    rows.selectExpr("id", "add_two(id + add_two(-2)) AS y").write().parquet(folder + "/in-sql");

    // In the next two queries, Spark keeps files for the session and not for the application.
    VoidFunction2<Dataset<Row>, Long> eachBatch =
        (batch, number) -> addTo(batch, folder, "2").write().parquet(folder + "/streamed");
    spark
        .readStream()
        .schema(rows.schema())
        .parquet(folder + "/rows")
        .writeStream()
        .trigger(Trigger.AvailableNow())
        .foreachBatch(eachBatch)
        .start()
        .awaitTermination();
    spark.sql("ADD FILE '" + folder + "/open'");
    addTo(rows, folder, "010").write().parquet(folder + "/own-files");
    spark.stop();
  }

  private static SavedModelTransformer stage(String folder, String model) {
    return new SavedModelTransformer().setModelPath(folder + "/models/" + model).setBatchSize(100);
  }

  private static Dataset<Row> addTo(Dataset<Row> rows, String folder, String version) {
    return stage(folder, "versions/" + version).setInputCol("x", "id").transform(rows.select("id"));
  }

  /** Stops the later tasks, in the middle of their work, until the test has killed an executor. */
  private static long waitAtGate(String folder) throws Exception {
    long process = ProcessHandle.current().pid();
    while (TaskContext.getPartitionId() >= PARTITIONS / 2
        && !Files.exists(Path.of(folder, "open"))) {
      Files.writeString(Path.of(folder, "waiting", Long.toString(process)), "");
      Thread.sleep(100);
    }
    return process;
  }
}
