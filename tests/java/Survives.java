import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import savedmodel.gateway.Gateway;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.RolloutEvent;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.SessionFunction;

/** Loses the process that runs its models, in the way that is named, and prints what follows. */
public final class Survives {
  private static final Map<String, ?> FOUR = Map.of("x", List.of(4));

  private Survives() {}

  /** Prints one line: the value, or the error's code and message. */
  private static void show(Supplier<Object> step) {
    Object said;
    try {
      said = step.get();
    } catch (GatewayException e) {
      said = e.code() + " " + e.getMessage();
    } catch (CompletionException e) {
      said = ((GatewayException) e.getCause()).code() + " " + e.getCause().getMessage();
    }
    System.out.println(String.valueOf(said).replace('\n', ' '));
  }

  private static void until(BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      LockSupport.parkNanos(2_000_000);
    }
  }

  private static ProcessHandle far() {
    return ProcessHandle.current().children().findFirst().orElseThrow();
  }

  /** Returns once the model has noticed. */
  private static void kill(SavedModelBundle model) {
    far().destroyForcibly();
    until(() -> !model.status().isServing());
  }

  private static Object first(SavedModelBundle model, Map<String, ?> inputs) {
    return model.call(inputs).get(0).toList();
  }

  private static void crash(String aborting, String half, String counter, String loop) {
    try (SavedModelBundle bad = SavedModelBundle.load(aborting);
        SavedModelBundle stateless = SavedModelBundle.load(half);
        SavedModelBundle written = SavedModelBundle.load(counter);
        SavedModelBundle onlyRead = SavedModelBundle.load(counter);
        SavedModelBundle busy = SavedModelBundle.load(loop)) {
      first(written, Map.of());
      onlyRead.function("weights").call(Map.of());
      var inFlight = busy.callAsync(Map.of("n", Long.MAX_VALUE));
      show(() -> first(bad, FOUR));
      show(inFlight::join);
      show(() -> first(stateless, FOUR));
      show(() -> first(onlyRead, Map.of()));
      show(() -> first(written, Map.of()));
      show(written::status);
      try (SavedModelBundle again = SavedModelBundle.load(counter)) {
        show(() -> first(again, Map.of()));
      }
    }
    show(Gateway::stats);
  }

  private static void changed(Path versions, String counter) throws IOException {
    try (SavedModelBundle trained = SavedModelBundle.load(counter)) {
      trained.save(versions.resolve("1"));
      trained.save(versions.resolve("replaced"));
      try (SavedModelBundle kept = SavedModelBundle.load(versions);
          SavedModelBundle replaced = SavedModelBundle.load(versions.resolve("replaced"))) {
        first(trained, Map.of());
        trained.save(versions.resolve("2"));
        trained.save(versions.resolve("replaced"));
        kill(kept);
        show(() -> first(kept, Map.of()) + " " + kept.version().getAsLong());
        show(() -> first(replaced, Map.of()));
      }
    }
  }

  private static void library(String library, String model) {
    SavedModelBundle.loadLibrary(library);
    try (SavedModelBundle loaded = SavedModelBundle.load(model)) {
      kill(loaded);
      show(() -> first(loaded, Map.of("x", 4)));
    }
  }

  /** The folder has the version 1, and the drafts "good" and "aborting". */
  private static void watch(Path folder) throws IOException, InterruptedException {
    BlockingQueue<RolloutEvent> events = new LinkedBlockingQueue<>();
    SavedModelBundle.Loader loader =
        SavedModelBundle.loader(folder).withPollInterval(Duration.ofMillis(10));
    List<SavedModelBundle> live = new CopyOnWriteArrayList<>();
    Consumer<SavedModelBundle> check =
        next -> {
          next.call(FOUR);
          live.forEach(served -> served.call(FOUR));
        };
    try (SavedModelBundle pinned = loader.watch(1);
        SavedModelBundle model = loader.withCheck(check).watch()) {
      live.add(model);
      model.addListener(events::add);
      first(model, FOUR);
      kill(model);
      Files.move(folder.resolve("good"), folder.resolve("2"));
      show(() -> "version " + events(events) + " " + model.call(FOUR).version().getAsLong());
      Files.move(folder.resolve("aborting"), folder.resolve("3"));
      System.out.println(events.take().reason().orElseThrow());
      show(() -> model.call(FOUR).version().getAsLong() + " " + first(model, FOUR));
      show(() -> pinned.call(FOUR).version().getAsLong() + " " + pinned.status().pinned());
    }
  }

  /** The served versions and a file system go while the process is stopped, which then dies. */
  private static void gone(Path same, Path other, Path archive)
      throws IOException, InterruptedException {
    FileSystem zip = FileSystems.newFileSystem(archive);
    try (SavedModelBundle zipped = SavedModelBundle.load(zip.getPath("/"));
        SavedModelBundle fitting = SavedModelBundle.watch(same);
        SavedModelBundle breaking = SavedModelBundle.watch(other)) {
      zip.close();
      signal("STOP");
      for (Path folder : List.of(same, other)) {
        Files.move(folder.resolve("1"), folder.resolve("old"));
        Files.move(folder.resolve("next"), folder.resolve("2"));
      }
      kill(fitting);
      show(() -> breaking.callAsync(FOUR).join());
      show(() -> fitting.call(FOUR).version().getAsLong());
      show(() -> breaking.call(FOUR));
      show(() -> zipped.call(FOUR));
    }
  }

  private static long events(BlockingQueue<RolloutEvent> events) {
    until(() -> !events.isEmpty());
    return events.remove().version();
  }

  /** Prints the milliseconds between each death and the next start. */
  private static void pauses(String half) {
    try (SavedModelBundle model = SavedModelBundle.load(half)) {
      for (int round = 0; round < 4; round++) {
        ProcessHandle old = far();
        long start = System.nanoTime();
        old.destroyForcibly();
        until(() -> ProcessHandle.current().children().anyMatch(each -> !each.equals(old)));
        System.out.println((System.nanoTime() - start) / 1_000_000);
        first(model, FOUR);
      }
    }
  }

  private static void signal(String name) throws IOException, InterruptedException {
    String line = "kill -" + name + " " + far().pid();
    new ProcessBuilder("sh", "-c", line).start().waitFor();
  }

  private static void stuck(String half) throws IOException, InterruptedException {
    try (SavedModelBundle model = SavedModelBundle.load(half)) {
      SessionFunction limited = model.function("serving_default").withTimeout(Duration.ofMillis(5));
      first(model, FOUR);
      model.function("serving_default").call(FOUR);
      signal("STOP");
      show(() -> limited.call(FOUR));
      show(() -> first(model, FOUR));
      show(() -> first(model, FOUR));
    }
  }

  /** Calls the model once more in a shutdown hook, after its input has ended or a signal. */
  private static void hold(String half) throws IOException {
    SavedModelBundle model = SavedModelBundle.load(half);
    long pid = far().pid();
    Runnable hook =
        () -> {
          LockSupport.parkNanos(300_000_000);
          show(() -> first(model, FOUR) + " " + (far().pid() == pid));
        };
    Runtime.getRuntime().addShutdownHook(new Thread(hook));
    System.out.println(pid);
    System.in.readAllBytes();
  }

  private static void call(String model) {
    show(
        () -> {
          try (SavedModelBundle loaded = SavedModelBundle.load(model)) {
            return first(loaded, FOUR);
          }
        });
  }

  public static void main(String[] given) throws IOException, InterruptedException {
    switch (given[0]) {
      case "crash" -> crash(given[1], given[2], given[3], given[4]);
      case "changed" -> changed(Path.of(given[1]), given[2]);
      case "library" -> library(given[1], given[2]);
      case "watch" -> watch(Path.of(given[1]));
      case "gone" -> gone(Path.of(given[1]), Path.of(given[2]), Path.of(given[3]));
      case "pauses" -> pauses(given[1]);
      case "stuck" -> stuck(given[1]);
      case "idle" -> {
        call(given[1]);
        until(
            () ->
                Thread.getAllStackTraces().keySet().stream()
                    .noneMatch(thread -> thread.getName().startsWith("gateway-")));
        until(() -> ProcessHandle.current().children().findAny().isEmpty());
        call(given[1]);
      }
      case "hold" -> hold(given[1]);
      default -> {
        for (int i = 1; i < given.length; i++) {
          System.setProperty("gateway.process", given[i]);
          call(given[0]);
        }
      }
    }
  }
}
