package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Gives a test a folder of versions and the log, and checks that it leaves nothing. */
@Timeout(180)
abstract class Watching {
  private final Logger logger = Logger.getLogger("savedmodel.gateway");
  final List<String> log = new CopyOnWriteArrayList<>();

  @TempDir Path folder;

  @BeforeEach
  void keepTheLog() {
    logger.setFilter(line -> !log.add(line.getLevel() + " " + line.getMessage()));
  }

  @AfterEach
  void nothingIsLeft() throws InterruptedException {
    logger.setFilter(null);
    assertEquals(new Gateway.Stats(0, 0, 0), Gateway.stats());
    until(
        () ->
            Thread.getAllStackTraces().keySet().stream()
                .noneMatch(thread -> thread.getName().matches("gateway-(watch|load|listeners)")));
  }

  static void until(BooleanSupplier condition) throws InterruptedException {
    while (!condition.getAsBoolean()) {
      Thread.sleep(2);
    }
  }

  Path draft(String model) throws IOException {
    Path draft = folder.resolve("draft");
    try (Stream<Path> files = Files.walk(Models.path(model))) {
      for (Path file : files.toList()) {
        Files.copy(file, draft.resolve(Models.path(model).relativize(file)));
      }
    }
    return draft;
  }

  /** It multiplies by its number. */
  void add(long number, boolean broken) throws IOException {
    Path draft = draft("serving/scaled");
    Files.writeString(draft.resolve("assets/factor.txt"), number + "\n");
    if (broken) {
      Files.writeString(draft.resolve("saved_model.pb"), "half");
    }
    Files.move(draft, folder.resolve(Long.toString(number)));
  }

  SavedModelBundle.Loader quick() {
    return SavedModelBundle.loader(folder).withPollInterval(Duration.ofMillis(5));
  }
}
