import java.io.IOException;
import savedmodel.gateway.SavedModelBundle;

/** LIBRARY MODEL HOW: loads on a daemon thread, and ends the JVM when its input ends. */
public final class EndsDuringLoad {
  private EndsDuringLoad() {}

  public static void main(String[] arguments) throws IOException {
    System.load(arguments[0]);
    Thread loader = new Thread(() -> SavedModelBundle.load(arguments[1]));
    loader.setDaemon(true);
    loader.start();
    System.in.readAllBytes();
    if (arguments[2].equals("exit")) {
      System.exit(0);
    }
  }
}
