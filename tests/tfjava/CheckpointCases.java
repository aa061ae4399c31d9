import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.Session;
import org.tensorflow.proto.MetaGraphDef;
import org.tensorflow.proto.SavedModel;
import org.tensorflow.types.TString;

/** Saving and restoring within one process. {@link Exchange} goes between the libraries. */
final class CheckpointCases {
  private static final String DATA = ".data-00000-of-00001";

  private final Path models;
  private final Path scratch;

  private CheckpointCases(Path models, Path scratch) {
    this.models = models;
    this.scratch = scratch;
  }

  static void run(Path models, Path scratch) throws IOException {
    CheckpointCases cases = new CheckpointCases(models, Files.createDirectory(scratch));
    try (SavedModelBundle counter = cases.load("basic/counter")) {
      cases.prefixes(counter);
      cases.mistakes(counter);
    }
    cases.sameKeys();
    cases.otherModels();
    cases.closed();
  }

  private SavedModelBundle load(String name) {
    return SavedModelBundle.load(models.resolve(name).toString());
  }

  /** Gives the count twice if the restore has undone the first call. */
  private static Object rewind(SavedModelBundle counter, String saveAs, String restoreAs) {
    counter.session().save(saveAs);
    Object first = counter.call(Map.of());
    counter.session().restore(restoreAs);
    return List.of(first, counter.call(Map.of()));
  }

  private static Object save(Session session, String prefix) {
    session.save(prefix);
    return "saved";
  }

  private static Object saveAtOnce(Session session, String prefix) throws Exception {
    ExecutorService threads = Executors.newFixedThreadPool(8);
    try {
      Callable<Object> save = () -> save(session, prefix);
      for (Future<Object> saved : threads.invokeAll(Collections.nCopies(32, save))) {
        saved.get();
      }
      return restore(session, prefix);
    } finally {
      threads.shutdown();
    }
  }

  private static Object restore(Session session, String prefix) {
    session.restore(prefix);
    return "restored";
  }

  private void prefixes(SavedModelBundle counter) {
    String plain = scratch + "/plain";
    String odd = scratch + "/a b%20c";
    Parity.gives("save and restore", () -> rewind(counter, plain, plain));
    Parity.gives("saving over a checkpoint", () -> rewind(counter, plain, plain));
    Parity.gives("saving to a URI", () -> rewind(counter, "file://" + odd, odd));
    Parity.gives("restoring from a URI", () -> rewind(counter, odd, "file://" + odd));
    Parity.gives("saving from many threads", () -> saveAtOnce(counter.session(), plain));
    Parity.gives(
        "restoring the model's own checkpoint",
        () -> rewind(counter, plain, models + "/basic/counter/variables/variables"));
  }

  private void mistakes(SavedModelBundle counter) throws IOException {
    Session session = counter.session();
    Path file = Files.writeString(scratch.resolve("file"), "text");
    for (String name : List.of("whole", "cut", "garbled", "halved")) {
      session.save(scratch + "/" + name);
    }
    Files.write(scratch.resolve("cut" + DATA), new byte[3]);
    Files.writeString(scratch.resolve("garbled.index"), "not an index ".repeat(9));
    Files.delete(scratch.resolve("halved" + DATA));
    counter.call(Map.of());
    for (String name : List.of("absent", "cut", "garbled", "halved", "whole.index", "file", ".")) {
      Parity.fails("restoring " + name, () -> restore(session, scratch + "/" + name));
    }
    Parity.fails(
        "restoring another model",
        () -> restore(session, models + "/basic/mutable_table/variables/variables"));
    Parity.fails("restoring nothing", () -> restore(session, ""));
    Parity.fails("restoring null", () -> restore(session, null));
    Parity.fails("saving to null", () -> save(session, null));
    Parity.fails("saving in no folder", () -> save(session, scratch + "/absent/state"));
    Parity.fails("saving under a file", () -> save(session, file + "/state"));
    Parity.fails("saving to an unknown scheme", () -> save(session, "unknown:///state"));
    Parity.gives("failed restores change nothing", () -> counter.call(Map.of()));
  }

  /** These checkpoints are of other models, whose variables happen to have the same names. */
  private void sameKeys() throws IOException {
    // TensorFlow Java cannot load this model while it lists its table's initializer.
    try (SavedModelBundle ints =
            edited("legacy/table", graph -> graph.removeCollectionDef("table_initializer"));
        SavedModelBundle scalar = load("basic/training")) {
      Parity.fails(
          "restoring another type",
          () -> restore(ints.session(), models + "/legacy/plain/variables/variables"));
      Parity.gives(
          "restoring another shape",
          () -> {
            scalar.session().restore(models + "/basic/compiled/variables/variables");
            return scalar.session().runner().fetch("Variable").run();
          });
    }
  }

  private void otherModels() throws IOException {
    String prefix = scratch + "/other";
    try (SavedModelBundle constant = load("basic/half_plus_two");
        SavedModelBundle stateless =
            edited("legacy/sparse", MetaGraphDef.Builder::clearSignatureDef);
        SavedModelBundle table = load("basic/asset");
        SavedModelBundle unsaved = edited("basic/counter", MetaGraphDef.Builder::clearSaverDef)) {
      Parity.gives(
          "a saver with no variables",
          () -> List.of(save(constant.session(), prefix), restore(constant.session(), prefix)));
      Parity.fails("saving no state", () -> save(stateless.session(), prefix));
      Parity.fails("restoring no state", () -> restore(stateless.session(), prefix));
      Parity.gives(
          "a restore keeps the assets",
          () -> {
            table.session().save(prefix);
            table.session().restore(prefix);
            return table.call(Map.of("word", TString.vectorOf("two"))).get("id").orElseThrow();
          });
      Parity.fails("differs: exported without a saver", () -> rewind(unsaved, prefix, prefix));
    }
  }

  private SavedModelBundle edited(String name, Consumer<MetaGraphDef.Builder> edit)
      throws IOException {
    Path copy = PathCases.copy(models.resolve(name), scratch.resolve(Path.of(name).getFileName()));
    Path file = copy.resolve("saved_model.pb");
    SavedModel.Builder model = SavedModel.parseFrom(Files.readAllBytes(file)).toBuilder();
    edit.accept(model.getMetaGraphsBuilder(0));
    Files.write(file, model.build().toByteArray());
    return SavedModelBundle.load(copy.toString());
  }

  private void closed() {
    SavedModelBundle model = load("basic/counter");
    model.close();
    Parity.fails("saving a closed model", () -> save(model.session(), scratch + "/closed"));
    Parity.fails("restoring a closed model", () -> restore(model.session(), scratch + "/whole"));
  }
}
