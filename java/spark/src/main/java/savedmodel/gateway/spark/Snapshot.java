package savedmodel.gateway.spark;

import java.io.BufferedOutputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.time.LocalDateTime;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.RowIndependence;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.Signature;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.files.Scratch;

/**
 * Copies a model to the driver, as one archive that is named by its content.
 *
 * <p>Spark knows a file by its name alone, and cannot send a local folder. With a copy, every
 * executor also runs the same model, however late it joins and whatever becomes of the source.
 *
 * <p>Any thread may use a snapshot. Its file is deleted when the driver's JVM exits.
 */
final class Snapshot {
  private static final LocalDateTime ENTRY_TIME = LocalDateTime.of(2000, 1, 1, 0, 0);
  private static @Nullable Scratch scratch;

  private final String source;
  private final java.nio.file.Path file;
  private final Map<List<String>, List<Signature>> signaturesByTags = new ConcurrentHashMap<>();
  private final Map<Question, Joining> joinings = new ConcurrentHashMap<>();

  private record Question(List<String> tags, String signature, List<String> outputs) {}

  private Snapshot(String source, java.nio.file.Path file) {
    this.source = source;
    this.file = file;
  }

  String source() {
    return source;
  }

  java.nio.file.Path file() {
    return file;
  }

  /** Finds one of the model's signatures. An empty key stands for the default one. */
  Signature signature(SparkSession spark, List<String> tags, String key) {
    List<Signature> all =
        signaturesByTags.computeIfAbsent(
            tags, unused -> ask(spark, tags, SavedModelBundle::signatures));
    if (key.isEmpty() && all.size() == 1) {
      return all.get(0);
    }
    String wanted = key.isEmpty() ? Signature.DEFAULT_KEY : key;
    for (Signature signature : all) {
      if (signature.key().equals(wanted)) {
        return signature;
      }
    }
    throw new GatewayException(
        StatusCode.NOT_FOUND,
        "Model \"%s\" has no signature \"%s\". Give setSignature one of %s."
            .formatted(source, wanted, all.stream().map(Signature::key).toList()));
  }

  /** Finds how rows may be joined for these outputs, and warns once if they may not. */
  Joining joining(SparkSession spark, List<String> tags, String key, List<String> outputs) {
    return joinings.computeIfAbsent(
        new Question(tags, key, outputs),
        unused -> ask(spark, tags, model -> joining(model, key, outputs.toArray(String[]::new))));
  }

  private Joining joining(SavedModelBundle model, String key, String[] outputs) {
    RowIndependence rows = model.function(key).rowIndependence(outputs);
    Joining joining = Joining.of(rows.verdict());
    if (joining == Joining.ALONE) {
      String message =
          "Model \"%s\" runs its signature \"%s\" one row at a time: %s. If you know that no"
              + " row affects another, call setAssumeIndependentRows(true).";
      System.getLogger("savedmodel.gateway")
          .log(System.Logger.Level.WARNING, message.formatted(source, key, rows.reason()));
    }
    // Only OpenVINO skips padding, and the model's own batching judges all the outputs.
    boolean mayShareRuns =
        joining == Joining.TOGETHER
            && model.status().backends().getOrDefault(key, List.of()).contains("openvino")
            && model.function(key).rowIndependence().verdict() == rows.verdict();
    return mayShareRuns ? Joining.BY_SHAPE : joining;
  }

  private <T> T ask(SparkSession spark, List<String> tags, Function<SavedModelBundle, T> question) {
    try {
      return LoadedModels.ask(spark.sparkContext(), file, tags, question);
    } catch (GatewayException e) {
      String message = Failures.messageOf(e).replace(file.toString(), source);
      throw Failures.reworded(e, message.replace(file.getFileName().toString(), source));
    }
  }

  static Snapshot take(SparkSession spark, String source) {
    try {
      Path path = new Path(source);
      FileSystem files = path.getFileSystem(spark.sessionState().newHadoopConf());
      FileStatus named = files.getFileStatus(path);
      FileStatus model = named.isDirectory() ? new HadoopFolder(files, path).model(source) : named;
      return new Snapshot(source, copy(files, model));
    } catch (FileNotFoundException e) {
      throw new GatewayException(
          StatusCode.NOT_FOUND,
          "Model \"%s\" does not exist. Give the folder that holds saved_model.pb, or an archive."
              .formatted(source),
          e);
    } catch (IOException | IllegalArgumentException e) {
      throw new GatewayException(
          StatusCode.UNAVAILABLE,
          "Model \"%s\" cannot be copied to the driver's temporary folder: %s".formatted(source, e),
          e);
    }
  }

  private static java.nio.file.Path copy(FileSystem files, FileStatus model) throws IOException {
    MessageDigest digest = DigestUtils.getSha256Digest();
    java.nio.file.Path partial = Files.createTempFile(folder(), null, null);
    try {
      try (OutputStream out =
          new BufferedOutputStream(
              new DigestOutputStream(Files.newOutputStream(partial), digest), 1 << 16)) {
        if (model.isDirectory()) {
          try (ZipOutputStream zip = new ZipOutputStream(out)) {
            zip.setLevel(Deflater.NO_COMPRESSION);
            addFolder(files, model.getPath(), "", zip);
          }
        } else {
          transfer(files, model.getPath(), out);
        }
      }
      // Spark would unpack a file whose name ends like a tar archive's.
      return keep(partial, HexFormat.of().formatHex(digest.digest(), 0, 16) + ".savedmodel");
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  /** Zips a folder in a fixed order and with fixed times, so the same files give the same bytes. */
  private static void addFolder(FileSystem files, Path path, String prefix, ZipOutputStream zip)
      throws IOException {
    FileStatus[] children = files.listStatus(path);
    Arrays.sort(children);
    for (FileStatus child : children) {
      String name = prefix + child.getPath().getName();
      if (child.isDirectory()) {
        addFolder(files, child.getPath(), name + "/", zip);
      } else {
        ZipEntry entry = new ZipEntry(name);
        entry.setTimeLocal(ENTRY_TIME);
        zip.putNextEntry(entry);
        transfer(files, child.getPath(), zip);
      }
    }
  }

  private static void transfer(FileSystem files, Path path, OutputStream out) throws IOException {
    try (InputStream in = files.open(path)) {
      in.transferTo(out);
    }
  }

  /** Gives a finished copy its name. It stays until exit, since Spark may serve it until then. */
  private static synchronized java.nio.file.Path keep(java.nio.file.Path partial, String name)
      throws IOException {
    java.nio.file.Path kept = partial.resolveSibling(name);
    if (!Files.exists(kept)) {
      Files.move(partial, kept).toFile().deleteOnExit();
    }
    return kept;
  }

  private static synchronized java.nio.file.Path folder() throws IOException {
    if (scratch == null) {
      scratch = new Scratch();
      scratch.keepUntilExit();
    }
    return scratch.folder;
  }
}
