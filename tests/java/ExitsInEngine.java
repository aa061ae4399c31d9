import java.util.Collections;
import java.util.List;
import java.util.Map;
import savedmodel.gateway.SavedModelBundle;

/** LIBRARY MODEL: loads a library, and ends while threads call and load a tuned model. */
public final class ExitsInEngine {
  private ExitsInEngine() {}

  public static void main(String[] arguments) throws InterruptedException {
    System.load(arguments[0]);
    SavedModelBundle model = SavedModelBundle.load(arguments[1]);
    Runnable call = () -> model.call(Map.of("text", Collections.nCopies(5000, "a")));
    for (Runnable work : List.of(call, call, () -> SavedModelBundle.load(arguments[1]).close())) {
      Thread thread =
          new Thread(
              () -> {
                while (true) {
                  work.run();
                }
              });
      thread.setDaemon(true);
      thread.start();
    }
    Thread.sleep(500);
    System.exit(3);
  }
}
