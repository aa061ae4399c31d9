import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.Session;
import org.tensorflow.Signature;
import org.tensorflow.types.TFloat32;

/** Naming the nodes and the variables of a graph, most of them in {@code ExportFromJava}'s. */
final class GraphCases {
  private static final TFloat32 X = TFloat32.vectorOf(1, 2, 3, 4);

  private GraphCases() {}

  static void run(Path models, Path fromJava) {
    try (SavedModelBundle model = SavedModelBundle.load(fromJava.toString())) {
      signatures(model);
      names(model.session());
      variables(model);
    }
    pythonVariables(models);
  }

  private static void signatures(SavedModelBundle model) {
    Parity.gives("a model from Java", () -> model.call(Map.of("same", X)));
    Parity.gives(
        "signatures of a model from Java",
        () -> model.signatures().stream().map(Signature::key).sorted().toList());
    Parity.gives(
        "functions of a model from Java",
        () -> model.functions().stream().map(f -> f.signature().key()).sorted().toList());
    Parity.gives("no method name", () -> model.function("state").signature().methodName());
  }

  private static void names(Session session) {
    Parity.gives("a second output", () -> fed(session).fetch("halves:1").fetch("halves", 0).run());
    Parity.gives(
        "feeding two outputs of a node",
        () -> session.runner().feed("halves:0", X).feed("halves", 1, X).fetch("joined").run());
    Parity.gives("odd indices", () -> fed(session).fetch("y:00").fetch("y:+0").run());
    for (String name : List.of("y:0", "y:3", "idle", "idle:0")) {
      Parity.gives("the target '" + name + "'", () -> fed(session).addTarget(name).run().size());
    }
    for (String name : List.of("y:-1", "y:", "y:z", "y:0:0", "y:9999999999", "")) {
      Parity.fails("fetching '" + name + "'", () -> fed(session).fetch(name).run());
    }
    for (String name : List.of("y:z", "y:0:0", "same")) {
      Parity.fails("the target '" + name + "'", () -> fed(session).addTarget(name).run().size());
    }
    Parity.fails("a negative index", () -> fed(session).fetch("y", -1).run());
    Parity.fails("two indices", () -> fed(session).fetch("y:0", 0).run());
    Parity.fails("fetching a node with no output", () -> fed(session).fetch("idle").run());
    Parity.fails(
        "feeding an absent output", () -> fed(session).feed("halves", 2, X).fetch("y").run());
    Parity.fails("feeding two spellings", () -> fed(session).feed("x:0", X).fetch("y").run());
    Parity.fails("fetching what is fed", () -> fed(session).fetch("x").run());
    Parity.fails(
        "differs: a key of an input and an output", () -> fed(session).fetch("same").run().size());
  }

  private static Session.Runner fed(Session session) {
    return session.runner().feed("x", X);
  }

  private static void variables(SavedModelBundle model) {
    Session session = model.session();
    Parity.fails("a variable with no value", () -> session.runner().fetch("ints").run());
    for (String name : List.of("ints", "text", "flag", "long", "product", "unread")) {
      session.run("fill_" + name);
    }
    Parity.gives(
        "variables of each type",
        () -> session.runner().fetch("ints").fetch("text").fetch("flag").fetch("long").run());
    Parity.gives("a variable by index", () -> session.runner().fetch("ints", 0).run());
    Parity.gives("a variable twice", () -> session.runner().fetch("ints").fetch("ints:0").run());
    Parity.gives("a variable named like a key", () -> fed(session).fetch("product").run());
    Parity.gives("a variable as an output", () -> model.function("state").call(Map.of()));
    Parity.fails("a variable's second output", () -> session.runner().fetch("ints", 1).run());
    Parity.fails("feeding a variable", () -> session.runner().feed("ints", X).fetch("ints").run());
    Parity.fails(
        "differs: a variable that nothing reads", () -> session.runner().fetch("unread").run());
  }

  private static void pythonVariables(Path models) {
    try (SavedModelBundle first = SavedModelBundle.load(models + "/legacy/plain");
        SavedModelBundle second = SavedModelBundle.load(models + "/basic/counter")) {
      Parity.fails(
          "differs: variables of TensorFlow 1",
          () -> first.session().runner().fetch("Variable").fetch("Variable_1", 0).run());
      Parity.gives(
          "variables of TensorFlow 2",
          () -> {
            second.call(Map.of());
            return second.session().runner().fetch("Variable").fetch("Variable_1").run();
          });
    }
  }
}
