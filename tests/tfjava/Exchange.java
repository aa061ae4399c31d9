import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TInt64;
import org.tensorflow.types.TString;

/** Writes checkpoints of changed models, and restores them in another process. */
public final class Exchange {
  /** Says how to change a model's state, and how to read it. */
  private record Subject(
      String name,
      Path model,
      Consumer<SavedModelBundle> change,
      Function<SavedModelBundle, Object> read) {}

  private Exchange() {}

  /**
   * Takes the arguments of the {@link Parity} that wrote, and prints each state around a restore.
   */
  public static void main(String[] args) {
    for (Subject subject : subjects(Path.of(args[0]), Path.of(args[2]))) {
      try (SavedModelBundle model = SavedModelBundle.load(subject.model.toString())) {
        Parity.gives(
            subject.name,
            () -> {
              // TensorFlow Java's tensor may be the variable's own memory, so it is read at once.
              String before = Parity.show(subject.read.apply(model));
              model.session().restore(args[1] + "/" + subject.name + "/state");
              return List.of(before, subject.read.apply(model));
            });
      }
    }
  }

  static void write(Path models, Path scratch, Path fromJava) {
    for (Subject subject : subjects(models, fromJava)) {
      try (SavedModelBundle model = SavedModelBundle.load(subject.model.toString())) {
        subject.change.accept(model);
        Path folder = scratch.resolve(subject.name);
        Parity.gives(
            "the files of " + subject.name,
            () -> {
              Files.createDirectory(folder);
              model.session().save(folder + "/state");
              return List.of(folder.toFile().list()).stream().sorted().toList();
            });
      }
    }
  }

  private static List<Subject> subjects(Path models, Path fromJava) {
    return List.of(
        new Subject(
            "TensorFlow 2",
            models.resolve("basic/counter"),
            model -> model.function("assign").call(TFloat32.vectorOf(4, 5, 6)),
            model -> model.function("weights").call(Map.of()).get("a").orElseThrow()),
        new Subject(
            "a mutable table",
            models.resolve("basic/mutable_table"),
            model ->
                model
                    .function("put")
                    .call(Map.of("key", TString.vectorOf("new"), "value", TInt64.vectorOf(9))),
            model -> model.function("serving_default").call(TString.vectorOf("saved", "new"))),
        new Subject(
            "TensorFlow 1",
            models.resolve("legacy/plain"),
            model ->
                model
                    .session()
                    .runner()
                    .feed("Variable/Initializer/initial_value", TFloat32.scalarOf(10))
                    .addTarget("Variable/Assign")
                    .run(),
            model -> model.function("serving_default").call(TFloat32.vectorOf(2))),
        new Subject(
            "a reference variable",
            models.resolve("legacy/reference_counter"),
            model -> model.session().run("increment"),
            model -> model.session().runner().fetch("count").run().get(0)),
        new Subject(
            "TensorFlow Java",
            fromJava,
            model -> model.session().run("step"),
            model -> model.function("same").call(TFloat32.vectorOf(2))));
  }
}
