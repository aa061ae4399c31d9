package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static savedmodel.gateway.Refusals.assertRefused;

import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Tests saving from Java. The table of cases has what each kind of model keeps. */
final class SaveTest {
  private static float total(SavedModelBundle model, float added) {
    return model.call(Map.of("x", List.of(added))).get("total").toFloatArray()[0];
  }

  @Test
  void aCopyHasTheStateAndNoWarmUpThatAddsToIt(@TempDir Path folder) {
    try (SavedModelBundle model =
        SavedModelBundle.loader(Models.path("serving/warm/default")).fullWarmUp().load()) {
      assertEquals(5 + 2, total(model, 2));
      model.save(folder + "/modèle 1");
    }
    try (SavedModelBundle copy = SavedModelBundle.load(folder + "/modèle 1")) {
      assertEquals(7, total(copy, 0));
    }
  }

  @Test
  void neitherWarmUpNorACheckLeavesItsWrites() {
    long before = Gateway.stats().models();
    try (SavedModelBundle model =
        SavedModelBundle.loader(Models.path("serving/warm/default"))
            .withCheck(candidate -> assertEquals(1000, total(candidate, 1000)))
            .load()) {
      assertEquals(0, total(model, 0));
      assertTrue(Gateway.stats().models() <= before + 1);
    }
  }

  @Test
  void stateThatWouldBeLostIsRefusedUnlessTheSaveIsPartial(@TempDir Path folder) {
    try (SavedModelBundle model = Models.load("state/kinds")) {
      model.function("local").call(Map.of("x", 1));
      GatewayException refusal = assertThrows(GatewayException.class, () -> model.save(folder));
      assertEquals(StatusCode.FAILED_PRECONDITION, refusal.code());
      assertFalse(Files.exists(folder.resolve("saved_model.pb")));
      model.savePartial(folder);
      assertTrue(Files.exists(folder.resolve("saved_model.pb")));
    }
  }

  @Test
  @Timeout(60)
  void aWatchKeepsTheUpdatesSinceItsOwnSaveAndNoneOfACheck(@TempDir Path folder) {
    try (SavedModelBundle first = Models.load("serving/warm/none")) {
      first.save(folder.resolve("1"));
    }
    try (SavedModelBundle watched =
        SavedModelBundle.loader(folder).withCheck(candidate -> total(candidate, 1000)).watch()) {
      assertEquals(1, total(watched, 1));
      watched.save(folder.resolve("2"));
      assertEquals(2, total(watched, 1));
      watched.pin(2);
      assertEquals(2, watched.version().getAsLong());
      assertEquals(3, total(watched, 1));
    }
  }

  @Test
  @Timeout(60)
  void aWatchedModelSavesTheVersionThatItServesNow(@TempDir Path folder) throws Exception {
    try (SavedModelBundle first = Models.load("serving/warm/none")) {
      first.save(folder.resolve("1"));
      try (SavedModelBundle watched =
          SavedModelBundle.loader(folder).withPollInterval(Duration.ofMillis(5)).watch()) {
        assertEquals(3, total(first, 3));
        long before = Gateway.stats().models();
        first.save(folder.resolve("2"));
        // Asking for the version would tell Java of the swap, which the save must find by itself.
        do {
          Thread.sleep(20);
          watched.save(folder.resolve("copy"));
        } while (totalIn(folder.resolve("copy")) != 3 || Gateway.stats().models() > before);
      }
    }
  }

  private static float totalIn(Path folder) {
    try (SavedModelBundle model = SavedModelBundle.load(folder)) {
      return total(model, 0);
    }
  }

  @Test
  void whatCannotBeSavedToIsRefused(@TempDir Path folder) throws IOException {
    Files.writeString(folder.resolve("notes.txt"), "mine");
    SavedModelBundle model = Models.load("basic/counter");
    try (model;
        FileSystem zip =
            FileSystems.newFileSystem(folder.resolve("a.zip"), Map.of("create", true))) {
      assertRefused("is not a local folder", () -> model.save(zip.getPath("/model")));
      assertRefused("is not a local folder", () -> model.save("hdfs://cluster/model"));
      assertRefused("notes.txt", () -> model.save(folder));
      assertRefused("notes.txt", () -> model.save(folder + "/missing/.."));
      assertRefused("NUL", () -> model.save(folder + "/a\0b"));
    }
    assertRefused("The model is closed", () -> model.save(folder.resolve("copy")));
  }
}
