package savedmodel.gateway.internal.load;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the files of the op packs in the jar or folder that has a marker. */
final class PackFiles implements AutoCloseable {
  private static final String ROOT = "META-INF/savedmodel-gateway/";
  static final String MARKER = ROOT + "op-packs";

  /** The names of its files begin with this. */
  final String root;

  private final URL marker;
  private final @Nullable JarFile jar;

  PackFiles(URL marker) throws IOException {
    this.marker = marker;
    JarURLConnection connection = marker.getProtocol().equals("file") ? null : connect(marker);
    root = connection == null ? ROOT : connection.getEntryName().replace(MARKER, ROOT);
    jar = connection == null ? null : connection.getJarFile();
  }

  /** Returns the jar or folder, unless it lies inside a jar. */
  static Optional<Path> pathOf(URL marker) throws IOException {
    if (marker.getProtocol().equals("file")) {
      return Optional.of(ModelSource.toPath(marker).resolve("../../..").normalize());
    }
    JarURLConnection connection = connect(marker);
    URL jar = connection.getJarFileURL();
    boolean isPlain =
        jar.getProtocol().equals("file")
            && marker.getFile().indexOf("!/") == marker.getFile().lastIndexOf("!/")
            && MARKER.equals(connection.getEntryName());
    return isPlain ? Optional.of(ModelSource.toPath(jar)) : Optional.empty();
  }

  private static JarURLConnection connect(URL marker) throws IOException {
    if (marker.openConnection() instanceof JarURLConnection connection) {
      connection.setUseCaches(false); // so that closing the jar does not close the class loader's
      return connection;
    }
    throw new IOException(
        "this class loader cannot list " + marker + "; put the pack on the JVM's own classpath");
  }

  /** Returns, by each file's name, a text that changes when the file does. */
  SortedMap<String, String> stamps() throws IOException {
    SortedMap<String, String> stamps = new TreeMap<>();
    if (jar != null) {
      for (JarEntry entry : Collections.list(jar.entries())) {
        if (entry.getName().startsWith(root)) {
          stamps.put(entry.getName(), entry.getCrc() + " " + entry.getCompressedSize());
        }
      }
      return stamps;
    }
    Path folder = pathOf(marker).orElseThrow();
    try (Stream<Path> walk = Files.walk(folder.resolve(root))) {
      for (Path file : walk.filter(Files::isRegularFile).toList()) {
        String name = folder.relativize(file).toString().replace(File.separatorChar, '/');
        stamps.put(name, Files.size(file) + " " + Files.getLastModifiedTime(file));
      }
    }
    return stamps;
  }

  InputStream open(String name) throws IOException {
    return jar == null
        ? Files.newInputStream(pathOf(marker).orElseThrow().resolve(name))
        : jar.getInputStream(Objects.requireNonNull(jar.getEntry(name)));
  }

  @Override
  public void close() throws IOException {
    if (jar != null) {
      jar.close();
    }
  }
}
