import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import savedmodel.gateway.Gateway;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.SavedModelBundle;

/** WORK MODEL COUNT SAMPLES: the twin of tests/soak/work.py. */
public final class Soak {
  private static final long START = System.nanoTime();

  private Soak() {}

  private static boolean cycle(String path) {
    try (SavedModelBundle model = SavedModelBundle.load(path)) {
      return model.call(Map.of("word", List.of("two"))).get("id").toLongArray()[0] == 2;
    }
  }

  private static boolean fails(String path) {
    try {
      SavedModelBundle.load(path).close();
      return false;
    } catch (GatewayException expected) {
      return true;
    }
  }

  private static boolean call(SavedModelBundle model, int number) {
    String text = "too long to fit in a string's own cell: " + number;
    return model
        .function("length")
        .call(Map.of("x", List.of(text, "a")))
        .get("copy_bytes")
        .toStringArray()[0]
        .equals(text);
  }

  private static void report(int done) throws IOException {
    String[] pages = Files.readString(Path.of("/proc/self/statm")).split(" ", -1);
    long resident = Long.parseLong(pages[1]) * 4096;
    long anonymous = resident - Long.parseLong(pages[2]) * 4096;
    double seconds = (System.nanoTime() - START) / 1e9;
    System.out.println(
        done + " " + seconds + " " + resident + " " + anonymous + " " + Gateway.stats().handles());
  }

  public static void main(String[] arguments) throws IOException {
    String path = arguments[1];
    int count = Integer.parseInt(arguments[2]);
    try (SavedModelBundle held =
        arguments[0].equals("calls") ? SavedModelBundle.load(path) : null) {
      for (int number = 1; number <= count; number++) {
        boolean right =
            switch (arguments[0]) {
              case "cycles" -> cycle(path);
              case "failures" -> fails(path);
              default -> call(held, number);
            };
        if (!right) {
          throw new AssertionError("wrong at " + number);
        }
        if (number % (count / Integer.parseInt(arguments[3])) == 0) {
          report(number);
        }
      }
    }
    report(count);
  }
}
