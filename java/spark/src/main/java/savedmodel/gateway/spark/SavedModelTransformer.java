package savedmodel.gateway.spark;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.param.StringArrayParam;
import org.apache.spark.ml.util.Identifiable$;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.Signature;

/**
 * Feeds columns to a signature of a SavedModel, and appends its outputs as columns.
 *
 * <pre>{@code
 * new SavedModelTransformer()
 *     .setModelPath("hdfs:///models/tokenizer")
 *     .setInputCol("text", "sentence")
 *     .setOutputCol("output_0", "tokens")
 *     .transform(sentences);
 * }</pre>
 *
 * <p>The model is read at first use, and later changes to its files are not seen. A model that does
 * not load, or that does not fit the columns, is a {@link GatewayException} on the driver.
 */
public final class SavedModelTransformer extends Transformer implements MLWritable {
  private static final long serialVersionUID = 1;

  private final String uid;
  private final Param<String> modelPath;
  private final StringArrayParam tags;
  private final Param<String> signature;
  private final MappingParam inputMapping;
  private final MappingParam outputMapping;
  private final IntParam batchSize;
  private final Param<String> handleInvalid;

  private transient volatile @Nullable Snapshot snapshot;

  public SavedModelTransformer() {
    this(Identifiable$.MODULE$.randomUID("savedModel"));
  }

  public SavedModelTransformer(String uid) {
    this.uid = uid;
    modelPath = new Param<>(uid, "modelPath", "the model's folder or archive, as a Hadoop path");
    tags = new StringArrayParam(this, "tags", "the meta graph's tags, or none for the default");
    signature = new Param<>(uid, "signature", "the signature's key, or empty for the default");
    inputMapping = new MappingParam(uid, "inputMapping", "the column of each input");
    outputMapping = new MappingParam(uid, "outputMapping", "the column of each output to keep");
    batchSize = new IntParam(uid, "batchSize", "the most rows in a call", ParamValidators.gt(0));
    handleInvalid =
        new Param<>(
            uid,
            "handleInvalid",
            "what becomes of a row with a null input: error, skip or keep",
            ParamValidators.inArray(List.of("error", "skip", "keep")));
    setDefault(tags, new String[0]);
    setDefault(signature, "");
    setDefault(inputMapping, Map.of());
    setDefault(outputMapping, Map.of());
    setDefault(batchSize, 1024);
    setDefault(handleInvalid, "error");
  }

  /** Opens what {@link #save} wrote. */
  public static SavedModelTransformer load(String path) {
    return read().load(path);
  }

  public static MLReader<SavedModelTransformer> read() {
    return new StageFormat.Reader();
  }

  /** The saved stage holds a copy of the model. */
  @Override
  public MLWriter write() {
    return new StageFormat.Writer(this);
  }

  @Override
  public String uid() {
    return uid;
  }

  public Param<String> modelPath() {
    return modelPath;
  }

  public StringArrayParam tags() {
    return tags;
  }

  public Param<String> signature() {
    return signature;
  }

  /** From an input's name to its column's. */
  public Param<Map<String, String>> inputMapping() {
    return inputMapping;
  }

  /** From an output's name to its column's, in the order of the new columns. */
  public Param<Map<String, String>> outputMapping() {
    return outputMapping;
  }

  public IntParam batchSize() {
    return batchSize;
  }

  public Param<String> handleInvalid() {
    return handleInvalid;
  }

  /** A model's folder, the parent of its version folders, or a zip or tar archive of either. */
  public SavedModelTransformer setModelPath(String path) {
    return with(modelPath, path);
  }

  /** By default the only meta graph, else "serve". */
  public SavedModelTransformer setTags(String... values) {
    return with(tags, values.clone());
  }

  /** By default "serving_default", else the only one. */
  public SavedModelTransformer setSignature(String key) {
    return with(signature, key);
  }

  /** Feeds an input from a column. Any other required input reads the column of its own name. */
  public SavedModelTransformer setInputCol(String input, String column) {
    return with(inputMapping, MappingParam.plus(getOrDefault(inputMapping), input, column));
  }

  /** Appends an output as a column. If none is set, all are appended under their own names. */
  public SavedModelTransformer setOutputCol(String output, String column) {
    return with(outputMapping, MappingParam.plus(getOrDefault(outputMapping), output, column));
  }

  /** By default 1024. A batch ends sooner once its inputs hold 16 MiB. */
  public SavedModelTransformer setBatchSize(int rows) {
    return with(batchSize, rows);
  }

  /** A null input fails the job ("error"), drops its row ("skip") or gives nulls ("keep"). */
  public SavedModelTransformer setHandleInvalid(String policy) {
    return with(handleInvalid, policy);
  }

  private <T> SavedModelTransformer with(Param<T> param, T value) {
    set(param, Objects.requireNonNull(value, param.name()));
    return this;
  }

  /** Loads the model on the driver, through the active session, to learn its signature. */
  @Override
  public StructType transformSchema(StructType schema) {
    SparkSession spark = SparkSession.active();
    return bind(spark, snapshot(spark), schema).schema();
  }

  @Override
  public Dataset<Row> transform(Dataset<?> dataset) {
    SparkSession spark = dataset.sparkSession();
    Snapshot taken = snapshot(spark);
    Binding binding = bind(spark, taken, dataset.schema());
    Scorer scorer =
        new Scorer(
            Shipping.send(spark.sparkContext(), taken.file()),
            List.of(getOrDefault(tags)),
            PythonSetting.forExecutors(),
            binding,
            (Integer) getOrDefault(batchSize));
    return scorer.applyTo(dataset);
  }

  private Binding bind(SparkSession spark, Snapshot taken, StructType schema) {
    Signature chosen = taken.signature(spark, List.of(getOrDefault(tags)), getOrDefault(signature));
    return Binding.of(
        chosen,
        schema,
        getOrDefault(inputMapping),
        getOrDefault(outputMapping),
        Binding.Nulls.of(getOrDefault(handleInvalid)));
  }

  Snapshot snapshot(SparkSession spark) {
    if (!isSet(modelPath)) {
      throw Failures.invalid("The transformer has no model. Call setModelPath.");
    }
    String path = getOrDefault(modelPath);
    Snapshot taken = snapshot;
    if (taken == null || !taken.source().equals(path)) {
      taken = Snapshot.take(spark, path);
      snapshot = taken;
    }
    return taken;
  }

  @Override
  public SavedModelTransformer copy(ParamMap extra) {
    SavedModelTransformer copy = copyValues(new SavedModelTransformer(uid), extra);
    copy.snapshot = snapshot;
    return copy;
  }
}
