package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A bundle loads from every kind of source, and describes itself. */
final class BundleTest {
  private static void assertReadsItsAsset(SavedModelBundle loaded) {
    try (loaded) {
      Result out = loaded.call(Map.of("word", List.of("two")));
      assertEquals(List.of("zero\none\ntwo\n"), out.get("file").toList());
      assertArrayEquals(new long[] {2}, out.get("id").toLongArray());
    }
  }

  @Test
  void signaturesDescribeThemselves() {
    try (SavedModelBundle model = Models.load("text/tokenizer")) {
      Signature signature = model.signatures().get(0);
      assertEquals(
          "serving_default{text=string [?]} -> {output_0=ragged string [?, ?, ?]}",
          signature.toString());
      TensorSpec text = signature.inputs().get("text");
      assertArrayEquals(new long[] {-1}, text.shape().orElseThrow());
      assertEquals(List.of("serving_default_text:0"), text.tensors());
    }
  }

  @Test
  void aResultAnswersAWrongNameWithTheRightOnes() {
    try (SavedModelBundle model = Models.load("basic/shapes")) {
      Result out = model.function("pair").call(Map.of("a", List.of(1), "b", List.of(2)));
      assertEquals(
          "The result has no output \"y\". Its outputs are: product, sum.",
          assertThrows(GatewayException.class, () -> out.get("y")).getMessage());
    }
  }

  @Test
  void aValueThatIsNoDataIsRefusedByItsType() {
    try (SavedModelBundle model = Models.load("basic/half_plus_two")) {
      Map<String, ?> inputs = Map.of("x", List.of(1, new char[1], Set.of()));
      String message = assertThrows(GatewayException.class, () -> model.call(inputs)).getMessage();
      assertTrue(message.contains("has a value of type char[] at [1]"), message);
    }
  }

  @Test
  void manyAndLongStringsCrossInChunks() {
    String[] texts = new String[3000];
    Arrays.setAll(texts, i -> "é".repeat(i % 700 == 0 ? 70_000 : i % 50) + i);
    try (SavedModelBundle model = Models.load("basic/echo")) {
      assertArrayEquals(
          texts, model.function("string").call(Map.of("x", texts)).get(0).toStringArray());
    }
  }

  @Test
  void aModelLoadsFromAnotherFileSystem(@TempDir Path folder) throws IOException {
    try (FileSystem zip = FileSystems.newFileSystem(Models.path("basic/archives/wrapped.zip"))) {
      assertReadsItsAsset(SavedModelBundle.load(zip.getPath("/modèle é 模型")));
      assertEquals(
          StatusCode.NOT_FOUND,
          assertThrows(GatewayException.class, () -> SavedModelBundle.load(zip.getPath("/no")))
              .code());
    }
    try (FileSystem zip =
        FileSystems.newFileSystem(folder.resolve("outer.zip"), Map.of("create", "true"))) {
      assertReadsItsAsset(
          SavedModelBundle.load(
              Files.copy(Models.path("basic/archives/wrapped.tar.gz"), zip.getPath("m"))));
    }
  }

  @Test
  void aPathKeepsItsOddCharacters(@TempDir Path folder) throws IOException {
    assertReadsItsAsset(
        SavedModelBundle.load(
            Files.createSymbolicLink(folder.resolve("a+b %41 #?[*]"), Models.path("basic/asset"))));
  }

  @ParameterizedTest
  @CsvSource({
    "basic/archives/wrapped.zip, modèle é 模型",
    "basic, /asset/",
    "basic, archives/bare.zip"
  })
  void aModelLoadsFromTheClasspath(String entry, String resource) throws IOException {
    Thread thread = Thread.currentThread();
    ClassLoader before = thread.getContextClassLoader();
    try (URLClassLoader loader =
        new URLClassLoader(new URL[] {Models.path(entry).toUri().toURL()})) {
      thread.setContextClassLoader(loader);
      assertReadsItsAsset(SavedModelBundle.load("classpath:" + resource));
      String message =
          assertThrows(GatewayException.class, () -> SavedModelBundle.load("classpath:no"))
              .getMessage();
      assertTrue(message.startsWith("\"classpath:no\" is not on the classpath."), message);
    } finally {
      thread.setContextClassLoader(before);
    }
  }
}
