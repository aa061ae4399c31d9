package savedmodel.gateway.spark;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.BooleanParam;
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
 *
 * <p>Set its params on one thread. It needs no closing: each process that runs its tasks keeps the
 * model loaded.
 */
public final class SavedModelTransformer extends Transformer implements MLWritable {
  private static final long serialVersionUID = 1;

  /** This identifies the stage in a pipeline, and as the parent of its params. */
  private final String uid;

  /** This is the key of the value that {@link #setModelPath} sets. */
  private final Param<String> modelPath;

  /** This is the key of the value that {@link #setTags} sets. */
  private final StringArrayParam tags;

  /** This is the key of the value that {@link #setSignature} sets. */
  private final Param<String> signature;

  /** This is the key of the map that {@link #setInputCol} adds to. */
  private final Param<Map<String, String>> inputMapping;

  /** This is the key of the map that {@link #setOutputCol} adds to. */
  private final Param<Map<String, String>> outputMapping;

  /** This is the key of the value that {@link #setBatchSize} sets. */
  private final IntParam batchSize;

  /** This is the key of the value that {@link #setHandleInvalid} sets. */
  private final Param<String> handleInvalid;

  /** This is the key of the value that {@link #setAssumeIndependentRows} sets. */
  private final BooleanParam assumeIndependentRows;

  /** This is the key of the value that {@link #setRequireTuned} sets. */
  private final BooleanParam requireTuned;

  private transient volatile @Nullable Snapshot snapshot;

  /**
   * Makes a stage with a random uid. It needs {@link #setModelPath} before its first use.
   *
   * @throws GatewayException on a release of Spark before 3.5
   */
  public SavedModelTransformer() {
    this(Identifiable$.MODULE$.randomUID("savedModel"));
  }

  /**
   * Makes a stage that has no model yet, and the default of every other param.
   *
   * @param uid the name that tells this stage and its params from others in a pipeline
   * @throws GatewayException on a release of Spark before 3.5
   */
  public SavedModelTransformer(String uid) {
    SparkRelease.requireSupported();
    this.uid = uid;
    modelPath = param("modelPath", "the model's folder or archive, as a Hadoop path");
    tags = new StringArrayParam(this, "tags", "the meta graph's tags, or none for the default");
    signature = param("signature", "the signature's key, or empty for the default");
    inputMapping = param("inputMapping", "the column of each input");
    outputMapping = param("outputMapping", "the column of each output to keep");
    batchSize = new IntParam(uid, "batchSize", "the most rows in a call", ParamValidators.gt(0));
    handleInvalid =
        SparkRelease.param(
            uid,
            "handleInvalid",
            "what becomes of a row with a null input: error, skip or keep",
            ParamValidators.inArray(List.of("error", "skip", "keep")));
    assumeIndependentRows =
        new BooleanParam(
            uid, "assumeIndependentRows", "whether to batch rows whatever the graph shows");
    requireTuned =
        new BooleanParam(
            uid, "requireTuned", "whether a task fails if it cannot follow the tuning");
    setDefault(assumeIndependentRows, false);
    setDefault(requireTuned, false);
    setDefault(tags, new String[0]);
    setDefault(signature, "");
    setDefault(inputMapping, Map.of());
    setDefault(outputMapping, Map.of());
    setDefault(batchSize, 1024);
    setDefault(handleInvalid, "error");
  }

  private <T> Param<T> param(String name, String doc) {
    return SparkRelease.param(uid, name, doc, value -> true);
  }

  /**
   * Opens a saved stage, and copies its model to the driver at once.
   *
   * @param path the folder that {@code save} wrote, as a Hadoop path
   * @return a stage with the saved uid and params, which reads the saved copy of the model
   * @throws GatewayException if the folder has no whole stage, or one of another format
   */
  public static SavedModelTransformer load(String path) {
    return read().load(path);
  }

  /** {@return the reader that Spark looks up by this name when it loads a pipeline} */
  public static MLReader<SavedModelTransformer> read() {
    SparkRelease.requireSupported();
    return new StageFormat.Reader();
  }

  /**
   * {@return a writer that saves the params with a copy of the model, so the stage can be moved}
   */
  @Override
  public MLWriter write() {
    return new StageFormat.Writer(this);
  }

  /** {@return the stage's name in a pipeline, which copies and saved stages keep} */
  @Override
  public String uid() {
    return uid;
  }

  /** {@return the param behind {@link #setModelPath}, which is the only one without a default} */
  public Param<String> modelPath() {
    return modelPath;
  }

  /** {@return the param behind {@link #setTags}, where an empty array means the default} */
  public StringArrayParam tags() {
    return tags;
  }

  /** {@return the param behind {@link #setSignature}, where an empty string means the default} */
  public Param<String> signature() {
    return signature;
  }

  /** {@return the param that maps each input's name to the column that feeds it} */
  public Param<Map<String, String>> inputMapping() {
    return inputMapping;
  }

  /** {@return the param that maps each output's name to its column's, in the new columns' order} */
  public Param<Map<String, String>> outputMapping() {
    return outputMapping;
  }

  /** {@return the param behind {@link #setBatchSize}, which refuses a number below 1} */
  public IntParam batchSize() {
    return batchSize;
  }

  /** {@return the param behind {@link #setHandleInvalid}, which takes only its three words} */
  public Param<String> handleInvalid() {
    return handleInvalid;
  }

  /** {@return the param behind {@link #setAssumeIndependentRows}} */
  public BooleanParam assumeIndependentRows() {
    return assumeIndependentRows;
  }

  /** {@return the param behind {@link #setRequireTuned}} */
  public BooleanParam requireTuned() {
    return requireTuned;
  }

  /**
   * Names the model. Only the driver reads it, so a local path will do on a cluster.
   *
   * @param path a Hadoop path to a model's folder, the parent of its version folders, or a zip or
   *     tar archive of either
   * @return this stage
   */
  public SavedModelTransformer setModelPath(String path) {
    return with(modelPath, path);
  }

  /**
   * Chooses the meta graph. By default it is the only one, or else the one tagged "serve".
   *
   * @param values all of the meta graph's tags, or none for the default
   * @return this stage
   */
  public SavedModelTransformer setTags(String... values) {
    return with(tags, values.clone());
  }

  /**
   * Chooses the signature to call. By default it is "serving_default", or else the only one.
   *
   * @param key the name it was exported under, or an empty string for the default
   * @return this stage
   */
  public SavedModelTransformer setSignature(String key) {
    return with(signature, key);
  }

  /**
   * Feeds an input from a column. Any other required input reads the column of its own name, and an
   * optional input is fed only if it is set here.
   *
   * @param input a name among the signature's inputs
   * @param column a column's name, whose case is ignored if none matches exactly
   * @return this stage
   */
  public SavedModelTransformer setInputCol(String input, String column) {
    return withEntry(inputMapping, input, column);
  }

  /**
   * Appends an output as a column. If none is set, all are appended under their own names.
   *
   * @param output a name among the signature's outputs
   * @param column a name that no other column has, whatever its case
   * @return this stage
   */
  public SavedModelTransformer setOutputCol(String output, String column) {
    return withEntry(outputMapping, output, column);
  }

  /**
   * Limits the rows in one call to the model. A batch ends sooner once its inputs reach 16 MiB, or
   * where the rows' shape changes.
   *
   * @param rows at least 1; by default a batch has up to 1024, and fewer where they cause much work
   * @return this stage
   */
  public SavedModelTransformer setBatchSize(int rows) {
    return with(batchSize, rows);
  }

  /**
   * Chooses what becomes of a row that has a null in an input column, or inside its array.
   *
   * @param policy "error" (the default) to fail the job, "skip" to drop the row, or "keep" to give
   *     it null outputs
   * @return this stage
   */
  public SavedModelTransformer setHandleInvalid(String policy) {
    return with(handleInvalid, policy);
  }

  /**
   * Vouches that no row affects another. By default rows share a call only where the model's graph
   * shows that each still gets the answer that it gets alone.
   *
   * @param assume true to batch the rows of any signature, unchecked
   * @return this stage
   */
  public SavedModelTransformer setAssumeIndependentRows(boolean assume) {
    return with(assumeIndependentRows, assume);
  }

  /**
   * Fails a task whose executor cannot run the model as {@code gateway tune} has tuned it. By
   * default the model then runs on TensorFlow. The driver need not be able to follow the tuning.
   *
   * @param require true to load as {@link savedmodel.gateway.SavedModelBundle.Loader#requireTuned}
   *     does
   * @return this stage
   */
  public SavedModelTransformer setRequireTuned(boolean require) {
    return with(requireTuned, require);
  }

  private SavedModelTransformer withEntry(
      Param<Map<String, String>> mapping, String name, String column) {
    Map<String, String> more = new LinkedHashMap<>(getOrDefault(mapping));
    more.put(Objects.requireNonNull(name, "name"), Objects.requireNonNull(column, "column"));
    return with(mapping, Collections.unmodifiableMap(more));
  }

  private <T> SavedModelTransformer with(Param<T> param, T value) {
    set(param, Objects.requireNonNull(value, param.name()));
    return this;
  }

  /**
   * Checks the columns against the signature, and returns them with the outputs appended. To learn
   * the signature, it loads the model on the driver, through the active session.
   */
  @Override
  public StructType transformSchema(StructType schema) {
    SparkSession spark = SparkSession.active();
    return bind(spark, snapshot(spark), schema).withNewColumns().schema();
  }

  /**
   * Sends the model to the executors, and returns a query that appends its outputs. No row is
   * scored until that query runs, but a column whose type does not fit is refused here.
   */
  @Override
  public Dataset<Row> transform(Dataset<?> dataset) {
    SparkSession spark = dataset.sparkSession();
    Snapshot taken = snapshot(spark);
    Binding binding = bind(spark, taken, dataset.schema()).withNewColumns();
    Scorer scorer = scorer(spark, taken, binding, joining(spark, taken, binding));
    return RowStep.add(dataset, scorer, binding.schema());
  }

  /**
   * Makes the stage, with the params that it has now, a function in a session's SQL. The function
   * calls the model once for each row, so {@link #transform} is faster.
   *
   * <p>Its arguments are the columns given to {@link #setInputCol}, in that order, and then the
   * other required inputs in alphabetical order. It also takes one struct with those fields. It
   * returns the only output, or else a struct of the outputs.
   *
   * @param spark the session, in which any function of that name is replaced
   * @param name what queries call the function
   */
  public void register(SparkSession spark, String name) {
    Snapshot taken = snapshot(spark);
    SavedModelTransformer fixed = copy(new ParamMap());
    SqlFunction.register(
        spark,
        name,
        SqlFunction.order(signature(spark, taken), getOrDefault(inputMapping)),
        columns -> fixed.scorer(spark, taken, fixed.bind(spark, taken, columns), Joining.ALONE));
  }

  private Scorer scorer(SparkSession spark, Snapshot taken, Binding binding, Joining joining) {
    return new Scorer(
        Shipping.send(spark.sparkContext(), taken.file()),
        List.of(getOrDefault(tags)),
        (Boolean) getOrDefault(requireTuned),
        PythonSetting.forExecutors(),
        binding,
        joining,
        (Integer) getOrDefault(batchSize),
        !isSet(batchSize));
  }

  private Joining joining(SparkSession spark, Snapshot taken, Binding binding) {
    if (getOrDefault(batchSize).equals(1)
        || binding.inputs().stream().anyMatch(InputColumn::singly)) {
      return Joining.ALONE;
    }
    if ((Boolean) getOrDefault(assumeIndependentRows)) {
      return Joining.TOGETHER;
    }
    List<String> outputs = binding.outputs().stream().map(OutputColumn::output).toList();
    Joining joining =
        taken.joining(spark, List.of(getOrDefault(tags)), binding.signature(), outputs);
    boolean varies = binding.inputs().stream().anyMatch(InputColumn::variesInShape);
    return joining == Joining.BY_SHAPE && !varies ? Joining.TOGETHER : joining;
  }

  private Signature signature(SparkSession spark, Snapshot taken) {
    return taken.signature(spark, List.of(getOrDefault(tags)), getOrDefault(signature));
  }

  private Binding bind(SparkSession spark, Snapshot taken, StructType schema) {
    return Binding.of(
        signature(spark, taken),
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

  /**
   * Returns a stage with the same uid. If this one has read its model, the copy runs that same
   * model, even if the files have changed since.
   */
  @Override
  public SavedModelTransformer copy(ParamMap extra) {
    SavedModelTransformer copy = copyValues(new SavedModelTransformer(uid), extra);
    copy.snapshot = snapshot;
    return copy;
  }
}
