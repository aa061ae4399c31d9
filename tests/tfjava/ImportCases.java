import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.tensorflow.Graph;
import org.tensorflow.GraphOperation;
import org.tensorflow.Operand;
import org.tensorflow.Output;
import org.tensorflow.Result;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.Session;
import org.tensorflow.Signature;
import org.tensorflow.op.core.Placeholder;
import org.tensorflow.proto.ConfigProto;
import org.tensorflow.proto.GraphDef;
import org.tensorflow.proto.NodeDef;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TInt32;
import org.tensorflow.types.TString;

/** Importing GraphDefs, reading their nodes, and running them in sessions of their own. */
final class ImportCases {
  private static final TFloat32 X = TFloat32.vectorOf(1, 2);

  private final Path models;
  private final Path scratch;

  private ImportCases(Path models, Path scratch) {
    this.models = models;
    this.scratch = scratch;
  }

  static void run(Path models, Path scratch, Path fromJava) throws IOException {
    ImportCases cases = new ImportCases(models, Files.createDirectories(scratch));
    cases.nodes();
    cases.refusals();
    cases.tables();
    cases.variables();
    cases.prefixes();
    cases.bundles();
    cases.initializers(fromJava);
    cases.closing();
  }

  private GraphDef frozen(String name) throws IOException {
    return GraphDef.parseFrom(Files.readAllBytes(models.resolve("frozen/" + name + "/graph.pb")));
  }

  private static Graph graphOf(GraphDef definition) {
    Graph graph = new Graph();
    graph.importGraphDef(definition);
    return graph;
  }

  private static List<String> names(Collection<GraphOperation> nodes) {
    return nodes.stream().map(GraphOperation::name).sorted().toList();
  }

  private static String describe(Graph graph) {
    Map<String, Object> all = new TreeMap<>();
    graph
        .operations()
        .forEachRemaining(
            node ->
                all.put(
                    node.name(),
                    List.of(
                        node.type() + node.device(),
                        List.of(node.outputList(0, node.numOutputs())),
                        node.inputs().stream().map(input -> input.asOutput().name()).toList(),
                        names(node.controlInputs()),
                        names(node.consumers()),
                        node.numConsumers(),
                        graph.isInitializer(node))));
    return all.toString();
  }

  private void nodes() throws IOException {
    for (String name : List.of("detector", "second_version", "state", "training", "table")) {
      try (Graph graph = graphOf(frozen(name))) {
        Parity.gives("the nodes of " + name, () -> describe(graph));
      }
    }
    try (Graph graph = graphOf(frozen("detector"))) {
      GraphOperation top = graph.operation("top");
      Parity.gives("a node", () -> List.of(top, top.input(0), top.equals(graph.operation("top"))));
      Parity.gives("an input's shape", () -> graph.output("image_tensor").shape());
      Parity.gives("an output's type", () -> graph.output("top:1").expect(TInt32.class).type());
      Parity.gives("a default attribute", () -> attributes(graph.toGraphDef(), "top"));
      Parity.gives("an old version", () -> graph.toGraphDef().getVersions().getProducer());
      Parity.gives("no such node", () -> graph.operation("top:0") + " " + graph.output("no:0"));
      Parity.gives("a wrapper", () -> new Placeholder<>(graph.operation("image_tensor")).output());
      Parity.fails("a wrapper of another op", () -> new Placeholder<>(top));
      Parity.fails("a node or throw", () -> graph.operationOrThrow("scores"));
      Parity.fails("an output that a node lacks", () -> top.output(2));
      Parity.fails("the type of such an output", () -> graph.output("top:2").dataType());
      Parity.fails("an input that a node lacks", () -> top.input(2));
      Parity.fails("an index that is no number", () -> graph.output("top:z"));
      Parity.fails("expecting another type", () -> top.output(1).expect(TFloat32.class));
      Parity.fails("an output's value", () -> top.output(0).asTensor());
      Parity.fails("an unknown argument", () -> top.outputListLength("none"));
    }
    try (Graph graph = graphOf(frozen("training"))) {
      Parity.gives("a list", () -> graph.operation("save/SaveV2").inputListLength("tensors"));
      Parity.gives("waiting nodes", () -> names(graph.operation("w/Assign").controlConsumers()));
      Parity.fails("the type of a handle", () -> graph.output("w").type());
    }
  }

  private static List<String> attributes(GraphDef graph, String name) {
    return graph.getNodeList().stream()
        .filter(node -> node.getName().equals(name))
        .flatMap(node -> node.getAttrMap().keySet().stream().sorted())
        .toList();
  }

  private void refusals() throws IOException {
    GraphDef whole = frozen("state");
    NodeDef.Builder node = NodeDef.newBuilder().setName("odd");
    Map<String, GraphDef> bad = new TreeMap<>();
    bad.put("the same names", whole);
    bad.put("an unknown op", GraphDef.newBuilder().addNode(node.setOp("Nonesuch")).build());
    bad.put("a missing attribute", GraphDef.newBuilder().addNode(node.setOp("Const")).build());
    bad.put("a node with no op", GraphDef.newBuilder().addNode(node.clearOp()).build());
    node.setOp("NoOp");
    bad.put("one name twice", GraphDef.newBuilder().addNode(node).addNode(node).build());
    bad.put("a missing input", GraphDef.newBuilder().addNode(node.addInput("^gone")).build());
    bad.put("null", null);
    try (Graph graph = graphOf(whole)) {
      String before = describe(graph);
      bad.forEach((name, each) -> Parity.fails("importing " + name, () -> add(graph, each, "")));
      Parity.fails("a prefix that is no name", () -> add(graph, whole, "a b"));
      Parity.gives("a graph after refusals", () -> describe(graph).equals(before));
    }
    try (Graph graph = new Graph();
        Session session = new Session(graph)) {
      Parity.gives("an empty graph", () -> graph.toGraphDef().getNodeCount());
      session.save(scratch + "/empty");
      Parity.fails("running an empty graph", () -> session.runner().fetch("y").run());
    }
  }

  private static String add(Graph graph, GraphDef definition, String prefix) {
    graph.importGraphDef(definition, prefix);
    return "imported";
  }

  private static Result lookUp(Session session, String prefix) {
    TString words = TString.vectorOf("b", "q");
    return session.runner().feed(prefix + "x", words).fetch(prefix + "y").run();
  }

  private void tables() throws IOException {
    try (Graph graph = graphOf(frozen("table"));
        Session session = new Session(graph);
        Session other = new Session(graph, ConfigProto.getDefaultInstance())) {
      Parity.fails("a table before its target", () -> lookUp(session, ""));
      session.run("init_all_tables");
      Parity.gives("a table after its target", () -> lookUp(session, ""));
      Parity.fails("a table in another session", () -> lookUp(other, ""));
      Operand<TString> x = graph.operation("x").output(0);
      Output<?> y = graph.output("y");
      TString words = TString.vectorOf("a");
      Parity.gives("by operand", () -> session.runner().feed(x, words).fetch(y).run());
      Parity.gives(
          "targets by node",
          () -> other.runner().addTarget(graph.operation("init_all_tables")).run().size());
      Signature built = Signature.builder("words").input("in", x).output("out", y).build();
      Parity.gives(
          "a built signature", () -> built + Parity.show(other.run(built, Map.of("in", words))));
      Parity.fails("a key twice", () -> Signature.builder().input("in", x).input("in", x));
      Parity.fails("a graph's wrong type", () -> session.runner().feed(x, X).fetch(y).run());
      Parity.fails("a graph's missing feed", () -> session.runner().fetch(y).run());
      Parity.fails("a graph's missing output", () -> session.runner().fetch("y:1").run());
      try (Graph twin = graphOf(graph.toGraphDef())) {
        Parity.fails("another graph's output", () -> session.runner().fetch(twin.output("y")));
        Parity.fails("another graph's node", () -> session.runner().addTarget(twin.operation("y")));
      }
    }
    // The path in the graph is stale, so a load that filled the table by itself would fail.
    try (Graph graph = graphOf(frozen("vocabulary"));
        Session session = new Session(graph)) {
      GraphOperation fill = graph.operation("init_all_tables").controlInputs().iterator().next();
      TString file = TString.scalarOf(models + "/frozen/vocabulary/letters.txt");
      session.runner().feed(fill.input(1), file).addTarget(fill).run();
      Session.Runner runner = session.runner().feed(fill.input(1), file);
      Parity.gives(
          "a vocabulary that is fed",
          () -> runner.feed("x", TString.vectorOf("b")).fetch("y").run());
    }
  }

  private static Result step(Session session, String prefix) {
    return session.runner().feed(prefix + "x", TFloat32.scalarOf(1)).fetch(prefix + "y").run();
  }

  private static Result multiply(Session session) {
    return session.runner().feed("x", X).fetch("y").run();
  }

  private void variables() throws IOException {
    try (Graph graph = graphOf(frozen("state"));
        Session first = new Session(graph);
        Session second = new Session(graph);
        Session third = new Session(graph)) {
      Parity.fails("a variable before its target", () -> step(first, ""));
      first.run("init");
      second.run("init");
      step(first, "").close();
      Parity.gives("two sessions", () -> List.of(step(first, ""), step(second, "")));
      first.save(scratch + "/total");
      third.restore(scratch + "/total");
      Parity.gives("a graph without a saver", () -> step(third, ""));
      Parity.gives("a reference's type", () -> graph.output("total").type());
    }
    try (Graph graph = graphOf(frozen("training"));
        Session byName = new Session(graph);
        Session session = new Session(graph)) {
      String checkpoint = models + "/frozen/unsigned/variables/variables";
      byName
          .runner()
          .feed("save/Const", TString.scalarOf(checkpoint))
          .addTarget("save/restore_all")
          .run();
      Parity.gives("restoring by a target", () -> multiply(byName));
      session.restore(checkpoint);
      Parity.gives("restoring with Python's saver", () -> multiply(session));
    }
    try (Graph graph = graphOf(frozen("second_version"));
        Session session = new Session(graph)) {
      session.save(scratch + "/nothing");
      Parity.gives("saving no variable", () -> Files.exists(scratch.resolve("nothing.index")));
    }
  }

  private void prefixes() throws IOException {
    try (Graph graph = new Graph();
        Session session = new Session(graph)) {
      graph.importGraphDef(frozen("state"), "a");
      graph.importGraphDef(frozen("table"), "b/");
      session.runner().addTarget("a/init").addTarget("b/init_all_tables").run();
      Parity.gives("two imports", () -> List.of(step(session, "a/"), lookUp(session, "b/")));
      Parity.fails("a name without its prefix", () -> step(session, ""));
      graph.importGraphDef(frozen("training"), "c");
      session
          .runner()
          .feed("c/w/Initializer/random_uniform", TFloat32.scalarOf(4))
          .addTarget("c/init")
          .run();
      Parity.gives(
          "an import after a run",
          () -> List.of(session.runner().feed("c/x", X).fetch("c/y").run(), step(session, "a/")));
      Parity.gives("the nodes of three imports", () -> describe(graph));
      Parity.fails(
          "differs: a run over early state and a late import",
          () -> session.runner().fetch("a/total").feed("c/x", X).fetch("c/y").run().size());
      Parity.fails("differs: a prefix twice", () -> add(graph, frozen("state"), "a"));
    }
  }

  private void bundles() throws IOException {
    String folder = models + "/frozen/graph_of_tensorflow_2/whole";
    try (SavedModelBundle bundle = SavedModelBundle.load(folder)) {
      Graph graph = bundle.graph();
      Signature signature = bundle.function("serving_default").signature();
      String x = signature.getInputs().get("x").name;
      String y = signature.getOutputs().get("y").name;
      Parity.gives("a bundle's nodes", () -> describe(graph));
      Parity.gives(
          "a bundle by operand",
          () -> bundle.session().runner().feed(graph.output(x), X).fetch(graph.output(y)).run());
      try (Session fresh = new Session(graph)) {
        Parity.fails("a bundle's graph afresh", () -> fresh.runner().feed(x, X).fetch(y).run());
        fresh.restore(folder + "/variables/variables");
        Parity.gives("a bundle's graph restored", () -> fresh.runner().feed(x, X).fetch(y).run());
      }
      try (Graph copy = graphOf(GraphDef.parseFrom(graph.toGraphDef().toByteArray()));
          Session session = new Session(copy)) {
        var saver = bundle.metaGraphDef().getSaverDef();
        session
            .runner()
            .feed(saver.getFilenameTensorName(), TString.scalarOf(folder + "/variables/variables"))
            .addTarget(saver.getRestoreOpName())
            .run();
        Parity.gives(
            "a copy of a bundle's graph", () -> session.runner().feed(x, X).fetch(y).run());
      }
      graph.importGraphDef(frozen("table"), "more");
      bundle.session().run("more/init_all_tables");
      Parity.gives(
          "an import into a bundle",
          () -> List.of(lookUp(bundle.session(), "more/"), bundle.call(Map.of("x", X))));
    }
  }

  private void initializers(Path fromJava) {
    GraphDef built;
    try (SavedModelBundle bundle = SavedModelBundle.load(fromJava.toString())) {
      built = bundle.metaGraphDef().getGraphDef();
    }
    try (Graph graph = graphOf(built);
        Session automatic = new Session(graph);
        Session manual = new Session(graph, false)) {
      Parity.gives("initializers run by themselves", () -> multiply(automatic));
      automatic.run("step");
      automatic.initialize();
      Parity.gives("initializers run once", () -> multiply(automatic));
      Parity.gives("initializers forced", () -> multiply(automatic.forceInitialize()));
      Parity.fails("initializers that wait", () -> multiply(manual));
      manual.initialize();
      Parity.gives("initializers asked for", () -> multiply(manual));
    }
  }

  private void closing() throws IOException {
    Graph graph = graphOf(frozen("table"));
    GraphOperation node = graph.operation("y");
    Session session = new Session(graph);
    Session.Runner runner = session.runner().addTarget("init_all_tables");
    session.close();
    session.close();
    Parity.fails("a closed session's runner", runner::run);
    Parity.fails("a closed session", () -> lookUp(session, ""));
    Parity.gives("a graph after its session", node::type);
    graph.close();
    graph.close();
    Parity.fails("a closed graph's node", node::type);
    Parity.fails("finding in a closed graph", () -> graph.operation("y"));
    Parity.fails("writing a closed graph", graph::toGraphDef);
    Parity.fails("importing into a closed graph", () -> add(graph, frozen("table"), ""));
    Parity.fails("a session on a closed graph", () -> new Session(graph));
    SavedModelBundle bundle = SavedModelBundle.load(models + "/basic/half_plus_two");
    bundle.close();
    Parity.fails("a closed bundle's graph", () -> bundle.graph().toGraphDef());
  }
}
