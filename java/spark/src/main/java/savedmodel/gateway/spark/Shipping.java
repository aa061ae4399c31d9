package savedmodel.gateway.spark;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.JobArtifactSet;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkFiles;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/**
 * Takes a file to the executors by {@code SparkContext.addFile}. Any thread may call it.
 *
 * <p>Spark 4 keeps files by session, and whether a session's tasks get the application's files
 * differs between its releases. So the file is always the application's, and a task that was not
 * given it asks the driver's file server. Spark has no public way to do either.
 */
final class Shipping {
  /** Each file name has a lock. They are never removed, as a process sees few models. */
  private static final Map<String, Object> FETCH_LOCKS = new ConcurrentHashMap<>();

  private Shipping() {}

  /**
   * Adds a file to the application if it is not there yet, and returns the URL that tasks fetch.
   */
  static synchronized String send(SparkContext context, Path file) {
    if (urlOf(context, file).isEmpty()) {
      // Inside a query, as in foreachBatch, it would become the session's, and hide the others.
      JobArtifactSet.withActiveJobArtifactState(
          null,
          () -> {
            context.addFile(file.toUri().toString());
            return null;
          });
    }
    return urlOf(context, file).orElseThrow();
  }

  private static Optional<String> urlOf(SparkContext context, Path file) {
    return SparkRelease.files(context).stream()
        .filter(url -> nameIn(url).equals(file.getFileName().toString()))
        .findAny();
  }

  static String nameIn(String url) {
    return url.substring(url.lastIndexOf('/') + 1);
  }

  /**
   * Returns a task's local copy of a file, and downloads one if there is none. Only fetches of the
   * same file wait for each other, so that the later ones find the first one's copy.
   */
  static Path fetch(String url) {
    synchronized (FETCH_LOCKS.computeIfAbsent(nameIn(url), unused -> new Object())) {
      return findOrDownload(url);
    }
  }

  /** Looks in the sessions' folders too. A name stands for the content, so any copy will do. */
  private static Path findOrDownload(String url) {
    String name = nameIn(url);
    File root = new File(SparkFiles.getRootDirectory()).getAbsoluteFile();
    if (new File(root, name).isFile()) {
      return new File(root, name).toPath();
    }
    for (File session : Objects.requireNonNullElse(root.listFiles(), new File[0])) {
      if (new File(session, name).isFile()) {
        return new File(session, name).toPath();
      }
    }
    // In local mode the URL is the file's own.
    return url.startsWith("file:") ? Path.of(URI.create(url)) : download(url, root.toPath());
  }

  /**
   * Downloads into a new folder, so that Spark's own copy of the file never meets a partial one.
   */
  private static Path download(String url, Path root) {
    try (InputStream in = Channels.newInputStream(SparkEnv.get().rpcEnv().openChannel(url))) {
      Path part = Files.createTempDirectory(root, "gateway-").resolve("part");
      Files.copy(in, part);
      return Files.move(part, part.resolveSibling(nameIn(url)));
    } catch (IOException e) {
      throw new GatewayException(
          StatusCode.UNAVAILABLE, "The model could not be copied from the driver: " + e, e);
    }
  }
}
