import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import savedmodel.gateway.SavedModelBundle;

/** WHAT TOKENIZER: what an application may do, and expects to find unchanged, beside a model. */
public final class Guest {
  private Guest() {}

  private static String tokens(SavedModelBundle model) {
    return model.call(Map.of("text", List.of("a"))).get(0).toList().toString();
  }

  private static int length(int[] array) {
    return array.length;
  }

  /** Compiled code finds a null by SIGSEGV. */
  private static int nullsCaught() {
    int[] array = new int[1];
    int caught = 0;
    for (int i = 1; i <= 20_000_000; i++) {
      try {
        caught += length(i % 5_000_000 == 0 ? null : array) - 1;
      } catch (NullPointerException e) {
        caught++;
      }
    }
    return caught;
  }

  private static Object onVirtualThreads(String path) throws Exception {
    var executor =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    SavedModelBundle model = executor.submit(() -> SavedModelBundle.load(path)).get();
    Callable<String> call = () -> tokens(model);
    List<String> answers = new ArrayList<>();
    for (Future<String> answer : executor.invokeAll(Collections.nCopies(500, call))) {
      answers.add(answer.get());
    }
    return answers.size() + " " + Set.copyOf(answers);
  }

  /** Which signals are caught and ignored, and whether the stacks are executable. */
  private static List<String> processState() throws IOException {
    List<String> state = new ArrayList<>(Files.readAllLines(Path.of("/proc/self/status")));
    state.removeIf(line -> !line.startsWith("SigCgt") && !line.startsWith("SigIgn"));
    Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.endsWith("[stack]"))
        .forEach(line -> state.add(line.split(" ", -1)[1]));
    return state;
  }

  private static Object changes(String path) throws IOException {
    List<String> before = processState();
    Thread.currentThread().interrupt();
    String answer = tokens(SavedModelBundle.load(path));
    boolean stillInterrupted = Thread.interrupted();
    long waitedFor =
        Thread.getAllStackTraces().keySet().stream().filter(t -> !t.isDaemon()).count();
    long collections =
        ManagementFactory.getGarbageCollectorMXBeans().stream()
            .filter(gc -> gc.getName().equals("MarkSweepCompact"))
            .findFirst()
            .orElseThrow()
            .getCollectionCount();
    boolean onlyText = System.getProperties().values().stream().allMatch(v -> v instanceof String);
    return List.of(
        answer, before.equals(processState()), stillInterrupted, waitedFor, collections, onlyText);
  }

  public static void main(String[] arguments) throws Exception {
    String path = arguments[1];
    System.out.println(
        switch (arguments[0]) {
          case "nulls" -> tokens(SavedModelBundle.load(path)) + " " + nullsCaught();
          case "numpy" ->
              tokens(SavedModelBundle.load(path))
                  + " "
                  + Files.readString(Path.of("/proc/self/maps")).contains("/numpy/");
          case "virtual" -> onVirtualThreads(path);
          default -> changes(path);
        });
  }
}
