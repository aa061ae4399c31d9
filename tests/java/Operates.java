import java.time.Duration;
import java.util.List;
import java.util.Map;
import savedmodel.gateway.SavedModelBundle;

/** VERSIONS TOKENIZER: uses the parts of the host that a plain load does not. */
public final class Operates {
  private Operates() {}

  public static void main(String[] arguments) {
    try (SavedModelBundle watched = SavedModelBundle.loader(arguments[0]).unloadFirst().watch();
        SavedModelBundle model =
            SavedModelBundle.loader(arguments[1]).withLoadTimeout(Duration.ofMinutes(2)).load()) {
      watched.pin(10);
      String trace = model.function("serving_default").trace(Map.of("text", List.of("a"))).toJson();
      System.out.println(watched.status().pinned() + " " + trace.contains("CaseFoldUTF8"));
    }
  }
}
