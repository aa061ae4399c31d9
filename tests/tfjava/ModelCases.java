import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.tensorflow.Result;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.Session;
import org.tensorflow.SessionFunction;
import org.tensorflow.Signature;
import org.tensorflow.Tensor;
import org.tensorflow.TensorFlow;
import org.tensorflow.ndarray.NdArrays;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.proto.ConfigProto;
import org.tensorflow.proto.MetaGraphDef;
import org.tensorflow.proto.RunOptions;
import org.tensorflow.proto.TensorInfo;
import org.tensorflow.types.TBfloat16;
import org.tensorflow.types.TBool;
import org.tensorflow.types.TFloat16;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TFloat64;
import org.tensorflow.types.TInt32;
import org.tensorflow.types.TInt64;
import org.tensorflow.types.TString;
import org.tensorflow.types.TUint16;
import org.tensorflow.types.TUint8;

/** Loading and running the models that both libraries can run. */
final class ModelCases {
  private static final long ENDLESS = Long.MAX_VALUE;

  private final Path models;

  private ModelCases(Path models) {
    this.models = models;
  }

  static void run(Path models, Path scratch) {
    ModelCases cases = new ModelCases(models);
    cases.loading();
    cases.runner();
    cases.results();
    cases.functions();
    cases.signatures();
    cases.deletedFile(scratch);
    cases.types();
    cases.state();
    cases.options();
    cases.closing();
  }

  private String path(String name) {
    return models.resolve(name).toString();
  }

  private SavedModelBundle load(String name) {
    return SavedModelBundle.load(path(name), "serve");
  }

  private static Map<String, Tensor> x(float... values) {
    return Map.of("x", TFloat32.vectorOf(values));
  }

  private void loading() {
    String two = path("legacy/two_meta_graphs");
    Map<String, Tensor> value = Map.of("value", TFloat32.vectorOf(4));
    Parity.gives("default tag", () -> SavedModelBundle.load(two).call(value));
    Parity.gives(
        "tags", () -> SavedModelBundle.loader(two).withTags("gpu", "train").load().call(value));
    Parity.gives("version", () -> TensorFlow.version().startsWith("2."));
    Parity.fails("wrong tag", () -> SavedModelBundle.load(two, "train"));
    Parity.fails(
        "the default tag is absent", () -> SavedModelBundle.load(path("legacy/one_odd_tag")));
    Parity.fails("null tags", () -> SavedModelBundle.loader(two).withTags((String[]) null));
    Parity.fails("a null tag", () -> SavedModelBundle.loader(two).withTags("serve", null));
    Parity.fails("no such folder", () -> load("absent"));
    Parity.fails("not a model", () -> load("legacy"));
    Parity.fails("no such library", () -> TensorFlow.loadLibrary(path("absent.so")));
    Parity.fails("not a library", () -> TensorFlow.loadLibrary(two + "/saved_model.pb"));
    Parity.gives(
        "metaGraphDef",
        () -> {
          MetaGraphDef meta = SavedModelBundle.load(two, "train", "gpu").metaGraphDef();
          return List.of(
              meta.getMetaInfoDef().getTagsList(),
              meta.getGraphDef().getNodeCount(),
              meta.getSignatureDefOrThrow("serving_default").getOutputsOrThrow("out").getName());
        });
  }

  private void runner() {
    try (SavedModelBundle model = load("legacy/plain")) {
      Session session = model.session();
      TFloat32 x = TFloat32.vectorOf(2, 4);
      Parity.gives("run", () -> session.runner().feed("x:0", x).fetch("y:0").run());
      Parity.gives("bare names", () -> session.runner().feed("x", x).fetch("y").fetch("mul").run());
      Parity.gives("names and indices", () -> session.runner().feed("x", 0, x).fetch("y", 0).run());
      Parity.gives("feeding the middle", () -> session.runner().feed("mul", x).fetch("y").run());
      Parity.gives(
          "feeding a raw tensor",
          () -> session.runner().feed("x", x.asRawTensor()).fetch("y").run());
      Parity.gives(
          "only a target", () -> session.runner().feed("x", x).addTarget("y").run().size());
      Parity.gives(
          "isEmpty",
          () ->
              List.of(
                  session.runner().isEmpty(),
                  session.runner().feed("x", x).isEmpty(),
                  session.runner().fetch("y").isEmpty(),
                  session.runner().addTarget("y").isEmpty()));
      Parity.gives(
          "a runner runs again, on the tensor as it is then",
          () -> {
            TFloat32 changing = TFloat32.vectorOf(2);
            Session.Runner runner = session.runner().feed("x", changing).fetch("y");
            Result first = runner.run();
            changing.setFloat(6, 0);
            return List.of(first, runner.run());
          });
      Parity.gives(
          "threads",
          () ->
              IntStream.range(0, 200)
                  .parallel()
                  .mapToDouble(
                      i -> {
                        try (TFloat32 own = TFloat32.vectorOf(i);
                            Result out = session.runner().feed("x", own).fetch("y").run()) {
                          return ((TFloat32) out.get(0)).getFloat(0) * i;
                        }
                      })
                  .sum());
      Parity.fails(
          "fetching one name twice",
          () -> session.runner().feed("x", x).fetch("y").fetch("y").run().size());
      Parity.gives(
          "fetching twice", () -> session.runner().feed("x", x).fetch("y").fetch("y:0").run());
      Parity.fails(
          "feeding twice", () -> session.runner().feed("x", x).feed("x", x).fetch("y").run());
      Parity.fails("unknown feed", () -> session.runner().feed("z", x).fetch("y").run());
      Parity.fails("unknown fetch", () -> session.runner().feed("x", x).fetch("z").run());
      Parity.fails("unknown target", () -> session.runner().addTarget("z").run());
      Parity.fails("unknown output index", () -> session.runner().feed("x", x).fetch("y", 3).run());
      Parity.fails("missing feed", () -> session.runner().fetch("y").run());
      Parity.fails("null feed", () -> session.runner().feed("x", null).fetch("y").run());
      Parity.fails(
          "numbers of another type",
          () -> session.runner().feed("x", TInt32.vectorOf(1)).fetch("y").run());
      Parity.fails(
          "text for numbers",
          () -> session.runner().feed("x", TString.vectorOf("1")).fetch("y").run());
      Parity.fails("nothing to run", () -> session.runner().run());
    }
  }

  private void results() {
    try (SavedModelBundle model = load("legacy/plain")) {
      Session.Runner runner =
          model.session().runner().feed("x", TFloat32.vectorOf(2)).fetch("y").fetch("mul:0");
      Result result = runner.run();
      Parity.gives(
          "result keys",
          () ->
              List.of(
                  result.size(),
                  result.keySet(),
                  result.containsKey("y"),
                  result.containsKey("y:0"),
                  result.containsKey("mul"),
                  result.containsKey("mul:0")));
      Parity.gives(
          "result by key",
          () ->
              List.of("y", "y:0", "mul", "mul:0", "z").stream()
                  .map(key -> result.get(key).map(Parity::show))
                  .toList());
      Parity.gives("result metadata", result::getMetadata);
      Parity.fails(
          "differs: empty metadata",
          () -> runner.runAndFetchMetadata().getMetadata().orElseThrow().getSerializedSize());
      Parity.gives(
          "traced ops",
          () -> {
            RunOptions traced =
                RunOptions.newBuilder().setTraceLevel(RunOptions.TraceLevel.FULL_TRACE).build();
            Result timed =
                model
                    .session()
                    .runner()
                    .feed("x", runner.run().get(0))
                    .fetch("y")
                    .setOptions(traced)
                    .runAndFetchMetadata();
            return List.of(
                Parity.show(timed.get(0)),
                timed.getMetadata().orElseThrow().getStepStats().getDevStatsList().stream()
                    .flatMap(device -> device.getNodeStatsList().stream())
                    .anyMatch(node -> node.getNodeName().equals("mul")));
          });
      Parity.fails("result index", () -> result.get(2));
      Parity.fails("wrong cast", () -> (TInt32) result.get(0));
      result.close();
      Parity.fails("closed result by index", () -> result.get(0));
      Parity.fails("closed result by key", () -> result.get("y"));
      Parity.fails("closed result's iterator", () -> result.iterator().hasNext());
      Parity.gives("closed result's keys", () -> List.of(result.size(), result.keySet()));
      Parity.gives(
          "an output as an input",
          () -> model.session().runner().feed("x", runner.run().get(0)).fetch("y").run());
    }
  }

  private void functions() {
    try (SavedModelBundle half = load("basic/half_plus_two");
        SavedModelBundle shapes = load("basic/shapes");
        SavedModelBundle only = load("legacy/reference_counter")) {
      SessionFunction function = half.function(Signature.DEFAULT_KEY);
      SessionFunction pair = shapes.function("pair");
      Map<String, Tensor> both = Map.of("a", TFloat32.vectorOf(2), "b", TFloat32.vectorOf(5));
      Parity.gives("call", () -> half.call(x(1, 2)));
      Parity.gives("call the only function", () -> only.call(Map.of()));
      Parity.gives("call with one tensor", () -> function.call(TFloat32.vectorOf(8)));
      Parity.gives("two outputs", () -> sorted(pair.call(both)));
      Parity.gives(
          "an extra input",
          () -> half.call(Map.of("x", TFloat32.vectorOf(2), "z", TInt32.scalarOf(1))));
      Parity.gives("no input", () -> shapes.function("nothing").call(Map.of()));
      Parity.gives(
          "another batch size",
          () -> shapes.function("batch_of_one").call(TFloat32.tensorOf(Shape.of(0, 2))));
      Parity.gives(
          "session runs a signature", () -> sorted(shapes.session().run(pair.signature(), both)));
      Parity.gives(
          "functions of a session",
          () ->
              List.of(
                  sorted(shapes.session().function(pair.signature()).call(both)),
                  sorted(SessionFunction.create(pair.signature(), pair.session()).call(both)),
                  sorted(pair.withNewSession(load("basic/shapes").session()).call(both))));
      Parity.fails("no default function", () -> shapes.call(both));
      Parity.fails("unknown function", () -> shapes.function("absent"));
      Parity.fails("missing input", () -> pair.call(Map.of("a", TFloat32.vectorOf(2))));
      Parity.fails("one tensor for two inputs", () -> pair.call(TFloat32.vectorOf(2)));
      Parity.fails(
          "one tensor for two outputs",
          () -> shapes.function("length").call(TString.vectorOf("a")));
      Parity.fails(
          "one tensor for no input", () -> shapes.function("nothing").call(TFloat32.vectorOf(2)));
      Parity.fails("call with another type", () -> half.call(Map.of("x", TInt64.vectorOf(1))));
      Parity.fails("an op fails", () -> shapes.function("fail").call(x(Float.NaN)));
      Parity.fails(
          "shapes do not broadcast",
          () -> pair.call(Map.of("a", TFloat32.vectorOf(1, 2), "b", TFloat32.vectorOf(1, 2, 3))));
      Parity.fails("differs: a quantized output", () -> shapes.function("quantized").call(x(1)));
    }
  }

  private static List<String> describe(Map<String, Signature.TensorDescription> tensors) {
    List<String> described = new ArrayList<>();
    tensors.forEach(
        (key, t) -> described.add(key + " " + t.name + " " + t.dataType + " " + t.shape));
    return described.stream().sorted().toList(); // TensorFlow Java's order changes from run to run
  }

  private void signatures() {
    for (String name :
        List.of("basic/shapes", "basic/counter", "legacy/plain", "legacy/unsigned")) {
      try (SavedModelBundle model = load(name)) {
        Map<String, String> all = new TreeMap<>();
        for (Signature s : model.signatures()) {
          all.put(
              s.key(),
              Parity.show(
                  List.of(
                      s.methodName(),
                      new TreeSet<>(s.inputNames()),
                      new TreeSet<>(s.outputNames()),
                      describe(s.getInputs()),
                      describe(s.getOutputs()))));
        }
        Parity.gives("signatures of " + name, () -> all);
        Parity.gives(
            "functions of " + name,
            () -> model.functions().stream().map(f -> f.signature().key()).sorted().toList());
        Parity.gives(
            "text of signatures of " + name,
            () -> model.signatures().stream().flatMap(s -> s.toString().lines()).sorted().toList());
      }
    }
  }

  /** The file is gone before the model is first asked about itself. */
  private void deletedFile(Path scratch) {
    Parity.gives(
        "a model whose file is gone",
        () -> {
          Path original = models.resolve("basic/half_plus_two/saved_model.pb");
          Path file = Files.copy(original, scratch.resolve("saved_model.pb"));
          try (SavedModelBundle model = SavedModelBundle.load(scratch.toString())) {
            Files.delete(file);
            return List.of(model.call(x(2)), model.metaGraphDef().getSignatureDefCount());
          }
        });
  }

  /** The order of a call's outputs changes from run to run in TensorFlow Java. */
  private static Map<String, String> sorted(Result result) {
    Map<String, String> shown = new TreeMap<>();
    result.forEach(output -> shown.put(output.getKey(), Parity.show(output.getValue())));
    return shown;
  }

  private void types() {
    List<String> keys =
        List.of(
            "float32",
            "float64",
            "float16",
            "bfloat16",
            "int32",
            "int64",
            "uint8",
            "uint16",
            "bool",
            "string");
    try (SavedModelBundle echo = load("basic/echo")) {
      for (int i = 0; i < keys.size(); i++) {
        SessionFunction function = echo.function(keys.get(i));
        Tensor input = TensorCases.vectors().get(i);
        Parity.gives("echo " + keys.get(i), () -> function.call(input));
      }
      SessionFunction text = echo.function("string");
      Parity.gives(
          "echo scalars",
          () ->
              List.of(
                  text.call(TString.scalarOf("s")),
                  echo.function("int64").call(TInt64.scalarOf(1))));
      Parity.gives(
          "echo nothing",
          () ->
              List.of(
                  text.call(TensorCases.noStrings()),
                  echo.function("int32").call(TInt32.tensorOf(Shape.of(2, 0)))));
      Parity.gives(
          "echo binary",
          () ->
              ((TString)
                      text.call(TString.tensorOfBytes(NdArrays.scalarOfObject(new byte[] {0, -1}))))
                  .asBytes());
      Parity.gives(
          "echo narrow scalars",
          () ->
              List.of(
                  echo.function("uint8").call(TUint8.scalarOf((byte) 200)),
                  echo.function("uint16").call(TUint16.scalarOf((short) 60000)),
                  echo.function("float16").call(TFloat16.scalarOf(0.1f)),
                  echo.function("bfloat16").call(TBfloat16.scalarOf(Float.NaN)),
                  echo.function("bool").call(TBool.scalarOf(true)),
                  echo.function("float64").call(TFloat64.scalarOf(0.1))));
      Parity.gives("unknown rank", () -> describe(text.signature().getInputs()));
    }
    try (SavedModelBundle model = load("basic/composites")) {
      Map<String, Tensor> rows =
          Map.of("x", TInt32.vectorOf(1, 2, 3), "x_1", TInt64.vectorOf(0, 2, 3));
      Parity.gives("ragged input by its parts", () -> model.function("row_sums").call(rows));
      Map<String, Tensor> ragged = Map.of("x", TFloat32.vectorOf(1), "x_1", TInt32.vectorOf(0, 1));
      SessionFunction function = model.function("ragged_int32_splits");
      Parity.fails("ragged output of a function", () -> function.call(ragged));
      Map<String, Tensor> sparse =
          Map.of(
              "x",
              TInt64.tensorOf(Shape.of(0, 2)),
              "x_1",
              TFloat32.vectorOf(),
              "x_2",
              TInt64.vectorOf(1, 4));
      Parity.fails("sparse output of a function", () -> model.function("sparse").call(sparse));
      Parity.gives(
          "ragged output by its parts",
          () -> {
            Session.Runner runner = model.session().runner();
            function
                .signature()
                .getInputs()
                .forEach((key, input) -> runner.feed(input.name, ragged.get(key)));
            TensorInfo output =
                model
                    .metaGraphDef()
                    .getSignatureDefOrThrow("ragged_int32_splits")
                    .getOutputsOrThrow("y");
            output
                .getCompositeTensor()
                .getComponentsList()
                .forEach(part -> runner.fetch(part.getName()));
            return runner.run();
          });
    }
  }

  private void state() {
    try (SavedModelBundle table = load("basic/asset");
        SavedModelBundle counter = load("legacy/reference_counter");
        SavedModelBundle warm = load("serving/warm/default");
        SavedModelBundle keras = load("keras3/exported")) {
      Parity.gives("warm-up writes no state", () -> warm.call(x(1)));
      for (String name : List.of("wrong_signature", "compressed")) {
        Parity.gives(
            "a warm-up that fails: " + name, () -> load("serving/warm/" + name).call(x(1)));
      }
      Parity.gives(
          "a table from an asset",
          () -> table.call(Map.of("word", TString.vectorOf("two", "six"))).get("id").orElseThrow());
      Parity.gives(
          "targets change state",
          () -> {
            counter.session().runner().addTarget("increment").run().close();
            counter.session().run("increment");
            return counter.session().runner().fetch("count").run();
          });
      Parity.gives(
          "Keras export",
          () -> {
            TFloat32 input =
                TFloat32.tensorOf(
                    Shape.of(1, 3), t -> t.get(0).copyFrom(DataBuffers.of(1f, 2f, 3f)));
            TFloat32 output = (TFloat32) keras.function("serving_default").call(input);
            return output.streamOfObjects().map(y -> Math.round(y * 100)).toList();
          });
    }
  }

  private static Result count(SavedModelBundle loop, long n, RunOptions options) {
    Signature signature = loop.function("serving_default").signature();
    return loop.session()
        .runner()
        .feed(signature.getInputs().get("n").name, TInt64.scalarOf(n))
        .fetch(signature.getOutputs().get("i").name)
        .setOptions(options)
        .run();
  }

  private void options() {
    RunOptions brief = RunOptions.newBuilder().setTimeoutInMs(100).build();
    try (SavedModelBundle loop = load("basic/loop")) {
      Parity.gives("null options", () -> count(loop, 3, null));
      Parity.gives(
          "a long timeout",
          () -> count(loop, 3, RunOptions.newBuilder().setTimeoutInMs(600_000).build()));
      Parity.gives(
          "tracing",
          () ->
              count(
                  loop,
                  3,
                  RunOptions.newBuilder()
                      .setTraceLevel(RunOptions.TraceLevel.SOFTWARE_TRACE)
                      .build()));
      Parity.fails("timeout", () -> count(loop, ENDLESS, brief));
      Parity.fails(
          "no such pool",
          () -> count(loop, 3, RunOptions.newBuilder().setInterOpThreadPool(5).build()));
    }
    ConfigProto config = ConfigProto.newBuilder().setOperationTimeoutInMs(1000).build();
    try (SavedModelBundle loop =
        SavedModelBundle.loader(path("basic/loop"))
            .withConfigProto(config)
            .withRunOptions(RunOptions.newBuilder().setTimeoutInMs(600_000).build())
            .load()) {
      Parity.fails("timeout of the config", () -> count(loop, ENDLESS, null));
    }
    SavedModelBundle.Loader loader = SavedModelBundle.loader(path("basic/counter"));
    Parity.gives(
        "null config and options",
        () -> loader.withConfigProto(null).withRunOptions(null).load().call(Map.of()));
    RunOptions traced =
        RunOptions.newBuilder().setTraceLevel(RunOptions.TraceLevel.FULL_TRACE).build();
    Parity.gives("a traced load", () -> loader.withRunOptions(traced).load().call(Map.of()));
    Parity.fails(
        "no such pool for a load",
        () ->
            loader.withRunOptions(RunOptions.newBuilder().setInterOpThreadPool(5).build()).load());
  }

  private void closing() {
    SavedModelBundle model = load("legacy/plain");
    Session.Runner runner = model.session().runner().feed("x", TFloat32.vectorOf(2)).fetch("y");
    SessionFunction function = model.function("serving_default");
    Result result = runner.run();
    TFloat32 closed = TFloat32.vectorOf(1);
    closed.close();
    closed.close();
    Parity.fails(
        "feeding a closed tensor",
        () -> model.session().runner().feed("x", closed).fetch("y").run());
    Parity.fails(
        "feeding from a closed result",
        () -> {
          Tensor output;
          try (Result first = runner.run()) {
            output = first.get(0);
          }
          return function.call(output);
        });
    model.close();
    model.close();
    Parity.gives("a result outlives its model", () -> result);
    Parity.gives("so do signatures", () -> model.signatures().size());
    Parity.fails("running a closed model", runner::run);
    Parity.fails("calling a closed model", () -> function.call(TFloat32.vectorOf(1)));
    SavedModelBundle other = load("basic/half_plus_two");
    other.session().close();
    Parity.fails("calling a closed session", () -> other.call(x(1)));
    Parity.fails("running nothing in a closed session", () -> other.session().runner().run());
  }
}
