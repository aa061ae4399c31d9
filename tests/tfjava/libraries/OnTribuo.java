import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.tensorflow.proto.GraphDef;
import org.tribuo.Example;
import org.tribuo.Model;
import org.tribuo.Output;
import org.tribuo.OutputFactory;
import org.tribuo.Prediction;
import org.tribuo.classification.Label;
import org.tribuo.classification.LabelFactory;
import org.tribuo.classification.example.LabelledDataGenerator;
import org.tribuo.impl.ArrayExample;
import org.tribuo.interop.tensorflow.DenseFeatureConverter;
import org.tribuo.interop.tensorflow.GradientOptimiser;
import org.tribuo.interop.tensorflow.LabelConverter;
import org.tribuo.interop.tensorflow.MultiLabelConverter;
import org.tribuo.interop.tensorflow.OutputConverter;
import org.tribuo.interop.tensorflow.RegressorConverter;
import org.tribuo.interop.tensorflow.TensorFlowCheckpointModel;
import org.tribuo.interop.tensorflow.TensorFlowFrozenExternalModel;
import org.tribuo.interop.tensorflow.TensorFlowModel;
import org.tribuo.interop.tensorflow.TensorFlowNativeModel;
import org.tribuo.interop.tensorflow.TensorFlowSavedModelExternalModel;
import org.tribuo.interop.tensorflow.TensorFlowTrainer;
import org.tribuo.interop.tensorflow.example.MLPExamples;
import org.tribuo.multilabel.MultiLabel;
import org.tribuo.multilabel.MultiLabelFactory;
import org.tribuo.regression.RegressionFactory;
import org.tribuo.regression.Regressor;

/**
 * Uses Tribuo, and prints "name, tab, scores" for each model. It is compiled against TensorFlow
 * Java, and runs on either library.
 */
public final class OnTribuo {
  private static final String[] FEATURES = {"A", "B", "C", "D"};
  private static final Map<String, Integer> COLUMNS = Map.of("A", 0, "B", 1, "C", 2, "D", 3);
  private static final DenseFeatureConverter INPUT = new DenseFeatureConverter("x");

  private OnTribuo() {}

  /**
   * Takes a frozen graph, a folder to write, and the folder that another run has written if any.
   */
  public static void main(String[] args) throws Exception {
    Path own = Path.of(args[1]);
    Path trained = args.length > 2 ? Path.of(args[2]) : own;
    if (args.length > 2) {
      try (Stream<Path> files = Files.list(trained)) {
        for (Path file : files.filter(f -> f.toString().matches(".*\\.(ser|tribuo)")).toList()) {
          print("read " + file.getFileName(), read(file));
        }
      }
    }
    Model<Label> network;
    try {
      network = train(own);
    } catch (UnsupportedOperationException e) {
      System.out.println("training\t" + e.getMessage());
      network = read(trained.resolve("native.tribuo")).castModel(Label.class);
    }
    TensorFlowCheckpointModel<Label> checkpoint =
        ((TensorFlowNativeModel<Label>) network)
            .convertToCheckpointModel(own.toString(), "weights");
    use("native", network, own);
    use("native again", checkpoint.convertToNativeModel(), own);
    use("checkpoint", checkpoint, own);

    Map<Label, Integer> labels =
        Map.of(new Label("a"), 0, new Label("b"), 1, new Label("c"), 2, new Label("d"), 3);
    String output = ((TensorFlowModel<Label>) network).getOutputName();
    use(
        "saved",
        TensorFlowSavedModelExternalModel.createTensorflowModel(
            new LabelFactory(),
            COLUMNS,
            labels,
            output,
            INPUT,
            new LabelConverter(),
            trained + "/exported"),
        own);
    use("frozen", frozen(args[0], new LabelFactory(), Label::new, new LabelConverter()), own);
    use(
        "multilabel",
        frozen(args[0], new MultiLabelFactory(), MultiLabel::new, new MultiLabelConverter()),
        own);
    use(
        "regressor",
        frozen(
            args[0],
            new RegressionFactory(),
            name -> new Regressor(name, 0),
            new RegressorConverter()),
        own);
  }

  private static Model<Label> train(Path folder) throws IOException {
    var network = MLPExamples.buildMLPGraph("x", 4, new int[] {5}, 4);
    GraphDef graph = network.graphDef;
    Map<String, Float> rates = Map.of("learningRate", 0.1f, "initialAccumulatorValue", 0.1f);
    TensorFlowModel<Label> model =
        new TensorFlowTrainer<>(
                graph,
                network.outputName,
                GradientOptimiser.ADAGRAD,
                rates,
                INPUT,
                new LabelConverter(),
                4,
                2,
                4,
                -1)
            .train(LabelledDataGenerator.denseTrainTest().getA());
    model.exportModel(folder + "/exported");
    return model;
  }

  private static <T extends Output<T>> Model<T> frozen(
      String file,
      OutputFactory<T> factory,
      Function<String, T> named,
      OutputConverter<T> converter) {
    Map<T, Integer> outputs = Map.of(named.apply("a"), 0, named.apply("b"), 1, named.apply("c"), 2);
    return TensorFlowFrozenExternalModel.createTensorflowModel(
        factory, COLUMNS, outputs, "Identity_1", INPUT, converter, file);
  }

  private static void use(String name, Model<?> model, Path folder) throws Exception {
    model.serializeToFile(folder.resolve(name + ".tribuo"));
    try (var out = new ObjectOutputStream(Files.newOutputStream(folder.resolve(name + ".ser")))) {
      out.writeObject(model);
    }
    print("copied " + name, model.copy());
    print(name, model);
  }

  private static Model<?> read(Path file) throws IOException, ClassNotFoundException {
    if (file.toString().endsWith(".tribuo")) {
      return Model.deserializeFromFile(file);
    }
    try (var in = new ObjectInputStream(Files.newInputStream(file))) {
      return (Model<?>) in.readObject();
    }
  }

  /** Predicts one example alone and two as a batch, and closes the model. */
  private static <T extends Output<T>> void print(String name, Model<T> model) throws Exception {
    T unknown = model.getOutputIDInfo().getOutput(0);
    Example<T> first = new ArrayExample<>(unknown, FEATURES, new double[] {1, 2, 3, 4});
    Example<T> second = new ArrayExample<>(unknown, FEATURES, new double[] {-1, 0.5, 2, 0});
    Stream<Prediction<T>> all =
        Stream.concat(
            Stream.of(model.predict(first)), model.predict(List.of(first, second)).stream());
    System.out.println(name + "\t" + all.flatMap(OnTribuo::scores).toList());
    ((AutoCloseable) model).close();
  }

  private static Stream<Double> scores(Prediction<?> prediction) {
    if (prediction.getOutput() instanceof Regressor values) {
      return Arrays.stream(values.getValues()).boxed();
    }
    return new TreeMap<>(prediction.getOutputScores())
        .values().stream()
            .map(
                each ->
                    each instanceof Label label
                        ? label.getScore()
                        : ((MultiLabel) each).getLabelSet().iterator().next().getScore());
  }
}
