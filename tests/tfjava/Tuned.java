import java.util.Map;
import org.tensorflow.Result;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TString;

/** Prints the sum of what a model gives for the text "b", by signature and by graph names. */
public final class Tuned {
  private Tuned() {}

  public static void main(String[] args) {
    try (SavedModelBundle model = SavedModelBundle.load(args[0], "serve");
        TString text = TString.vectorOf("b")) {
      var names = model.metaGraphDef().getSignatureDefOrThrow("serving_default");
      Result named =
          model
              .session()
              .runner()
              .feed(names.getInputsOrThrow("text").getName(), text)
              .fetch(names.getOutputsOrThrow("y").getName())
              .run();
      for (Result result : new Result[] {model.call(Map.of("text", text)), named}) {
        TFloat32 y = (TFloat32) result.get(0);
        float sum = 0;
        for (int i = 0; i < y.shape().get(1); i++) {
          sum += y.getFloat(0, i);
        }
        System.out.println(sum);
      }
    }
  }
}
