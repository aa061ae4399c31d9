import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.tensorflow.EagerSession;
import org.tensorflow.Graph;
import org.tensorflow.Result;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.Session;
import org.tensorflow.op.Ops;
import org.tensorflow.proto.GraphDef;
import org.tensorflow.proto.RunOptions;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TInt64;
import org.tensorflow.types.TString;
import savedmodel.gateway.Gateway;

/**
 * Cases, printed as {@link Parity}'s are, of the bridge's settings and of its graphs' lifetimes.
 */
public final class OnlyOnTheBridge {
  private static final ExecutorService THREADS = Executors.newCachedThreadPool();
  private static String models;

  private OnlyOnTheBridge() {}

  @SuppressWarnings("deprecation")
  public static void main(String[] args) throws Exception {
    models = args[0];
    Parity.fails("ops", () -> Ops.create(new Graph()));
    Parity.fails("eager", EagerSession::create);
    Parity.fails("exporter", () -> SavedModelBundle.exporter("out"));
    Parity.fails("builder", () -> new Graph().opBuilder("NoOp", "a", null));
    graphs();
    batching();
    limits();
    THREADS.shutdown();
    Parity.gives("left at the end", OnlyOnTheBridge::left);
  }

  private static Graph frozen(String name) throws IOException {
    Graph graph = new Graph();
    graph.importGraphDef(GraphDef.getDefaultInstance()); // which crashes TensorFlow Java
    graph.importGraphDef(
        GraphDef.parseFrom(Files.readAllBytes(Path.of(models, "frozen", name, "graph.pb"))));
    return graph;
  }

  private static String left() throws IOException {
    try (Stream<Path> files = Files.list(Path.of(System.getProperty("java.io.tmpdir")))) {
      return Gateway.stats()
          + " "
          + files.filter(f -> f.toString().contains("gateway-tmp")).toList();
    }
  }

  private static void graphs() throws Exception {
    Graph graph = frozen("wordpieces");
    Parity.gives("left by a graph", OnlyOnTheBridge::left);
    try (Session session = new Session(graph)) {
      graph.close();
      session.run("init_all_tables");
      Parity.gives(
          "custom ops, in a closed graph",
          () -> session.runner().feed("x", TString.vectorOf("b", "a")).fetch("y").run());
      Parity.gives("models of an open session", () -> Gateway.stats().models());
    }
    Parity.gives("left by a closed session", OnlyOnTheBridge::left);
    new Session(frozen("table")).run("init_all_tables");
    for (int i = 0; i < 200 && Gateway.stats().handles() > 0; i++) {
      System.gc();
      Thread.sleep(50);
    }
    Parity.gives("left by a forgotten session", OnlyOnTheBridge::left);
  }

  /** Runs a case with system properties, which are given as "name=value". */
  private static void with(String name, String settings, Callable<Object> body) {
    for (String setting : settings.split(" ")) {
      System.setProperty("gateway.tfjava." + setting.split("=")[0], setting.split("=")[1]);
    }
    Parity.fails(name, body);
    System.getProperties().keySet().removeIf(key -> key.toString().startsWith("gateway.tfjava."));
  }

  private static void batching() {
    String on = "maxBatchSize=4 batchDelayMillis=50";
    with("a batched bundle", on, OnlyOnTheBridge::halves);
    with("batching switched off", on + " batching=false", OnlyOnTheBridge::halves);
    with(
        "a batched graph",
        on,
        () -> {
          try (Graph graph = frozen("partly_pruned");
              Session session = new Session(graph)) {
            TString x = TString.vectorOf("abc");
            return together(session, () -> session.runner().feed("x", x).fetch("length").run());
          }
        });
    with(
        "a bundle that cannot be batched",
        "batching=true",
        () -> {
          try (SavedModelBundle bundle = SavedModelBundle.load(models + "/basic/loop")) {
            return bundle.call(Map.of("n", TInt64.scalarOf(3)));
          }
        });
    with(
        "a graph that cannot be batched",
        "batching=true batchng=true",
        () -> {
          try (Graph graph = frozen("state");
              Session session = new Session(graph)) {
            session.run("init");
            return session.runner().feed("x", TFloat32.scalarOf(1)).fetch("y").run();
          }
        });
    for (String bad :
        List.of("batching=yes", "maxPending=0", "timeoutMillis=1s", "batchDelayMillis=1")) {
      with(bad, bad, () -> new Session(new Graph()));
    }
  }

  private static Object halves() throws Exception {
    try (SavedModelBundle bundle = SavedModelBundle.load(models + "/basic/half_plus_two")) {
      return together(bundle.session(), () -> bundle.call(Map.of("x", TFloat32.vectorOf(2))));
    }
  }

  /** Calls from eight threads, and returns whether calls were joined, and the distinct answers. */
  private static Object together(Session session, Callable<Result> call) throws Exception {
    List<String> answers = Collections.synchronizedList(new ArrayList<>());
    Callable<Object> caller =
        () -> {
          for (int i = 0; i < 50; i++) {
            answers.add(Parity.show(call.call()));
          }
          return null;
        };
    for (Future<Object> done : THREADS.invokeAll(Collections.nCopies(8, caller))) {
      done.get();
    }
    var core =
        (savedmodel.gateway.SavedModelBundle)
            field(field(field(session, "models"), "first"), "core");
    double size = core.function("serving_default").metrics().meanBatchSize();
    return (size > 1 && size <= 4 ? "joined " : "alone ") + answers.stream().distinct().toList();
  }

  private static Object field(Object owner, String name) throws ReflectiveOperationException {
    Field field = owner.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field.get(owner);
  }

  private static Session.Runner endless(SavedModelBundle loop) {
    String output = loop.function("serving_default").signature().getOutputs().get("i").name;
    return loop.session()
        .runner()
        .feed("serving_default_n", TInt64.scalarOf(Long.MAX_VALUE))
        .fetch(output);
  }

  private static void limits() {
    RunOptions brief = RunOptions.newBuilder().setTimeoutInMs(30).build();
    for (RunOptions options : new RunOptions[] {null, brief}) {
      with(
          options == null ? "a deadline" : "a run's own deadline",
          options == null ? "timeoutMillis=40" : "timeoutMillis=10",
          () -> {
            try (SavedModelBundle loop = SavedModelBundle.load(models + "/basic/loop")) {
              return endless(loop).setOptions(options).run();
            }
          });
    }
    with(
        "a bound",
        "maxPending=1 timeoutMillis=500",
        () -> {
          try (SavedModelBundle loop = SavedModelBundle.load(models + "/basic/loop")) {
            Session.Runner first = endless(loop);
            Session.Runner second = endless(loop);
            List<String> failures = new ArrayList<>();
            for (Future<Result> done :
                THREADS.invokeAll(List.<Callable<Result>>of(first::run, second::run))) {
              try {
                done.get();
              } catch (ExecutionException e) {
                failures.add(e.getCause().getClass().getSimpleName());
              }
            }
            return failures.stream().sorted().toList();
          }
        });
  }
}
