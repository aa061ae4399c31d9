import java.nio.file.Path;
import java.util.Map;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.ndarray.StdArrays;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TString;

/** Where the two libraries differ on purpose. Each name begins with "differs". */
final class DifferenceCases {
  private DifferenceCases() {}

  static void run(Path models) {
    try (SavedModelBundle model = SavedModelBundle.load(models + "/legacy/plain");
        SavedModelBundle scale = SavedModelBundle.load(models + "/basic/default_value");
        SavedModelBundle keras = SavedModelBundle.load(models + "/keras3/saved")) {
      TFloat32 row = TFloat32.tensorOf(StdArrays.ndCopyOf(new float[][] {{1, 2, 3}}));
      TFloat32 x = TFloat32.vectorOf(2);
      Parity.fails(
          "differs: wrong rank", () -> model.session().runner().feed("x", row).fetch("y").run());
      Parity.fails(
          "unknown name before the run", () -> model.session().runner().fetch("z").isEmpty());
      Parity.fails(
          "signature keys",
          () -> model.session().runner().feed("value", x).fetch("out").run().get(0));
      Parity.fails(
          "differs: no tags",
          () -> SavedModelBundle.load(models + "/legacy/plain", new String[0]).signatures().size());
      Parity.fails(
          "differs: a table of TensorFlow 1 from an asset",
          () ->
              SavedModelBundle.load(models + "/legacy/table")
                  .call(Map.of("word", TString.vectorOf("one"))));
      Parity.fails("input with a default", () -> scale.call(Map.of("x", x)));
      Parity.fails(
          "differs: Keras 3",
          () ->
              ((TFloat32) keras.function("serving_default").call(row))
                  .streamOfObjects()
                  .map(y -> Math.round(y * 100))
                  .toList());
    }
  }
}
