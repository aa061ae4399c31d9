import java.util.List;
import savedmodel.gateway.SavedModelBundle;

/** MODEL...: feeds "b" to each graph's tensor x, and prints its tensor y. */
public final class RunsByNames {
  private RunsByNames() {}

  public static void main(String[] arguments) {
    for (String path : arguments) {
      try (SavedModelBundle model = SavedModelBundle.load(path)) {
        var runner = model.session().runner().feed("x", List.of("b")).fetch("y");
        System.out.println(runner.run().get(0).toList());
      }
    }
  }
}
