package savedmodel.gateway.internal.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.JarURLConnection;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLConnection;
import java.nio.file.FileSystems;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.StringJoiner;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.files.Scratch;

/**
 * Gives Python a path to a model, wherever that is. What only Java can read is copied into a
 * temporary archive, so that unpacking, with its checks and limits, exists once, in Python.
 */
public final class ModelSource {
  private static final String CLASSPATH = "classpath:";
  private static final List<String> SUFFIXES = List.of("/saved_model.pb", "/saved_model.pbtxt", "");

  private ModelSource() {}

  /** Holds a path that Python can open. Closing it removes the copy, if there is one. */
  public static final class Local implements AutoCloseable {
    public final byte[] path;

    /** This is what the user called it, or empty if that is the path. */
    public final String label;

    private final @Nullable Scratch temporary;

    private Local(byte[] path, String label, @Nullable Scratch temporary) {
      this.path = path;
      this.label = label;
      this.temporary = temporary;
    }

    @Override
    public void close() {
      if (temporary != null) {
        temporary.close();
      }
    }
  }

  /** Writes the bytes of an archive. */
  interface Content {
    void writeTo(OutputStream archive) throws IOException;
  }

  public static Local open(String path) {
    return path.startsWith(CLASSPATH) ? resource(path) : new Local(path.getBytes(UTF_8), "", null);
  }

  public static Local open(Path path) {
    if (path.getFileSystem().equals(FileSystems.getDefault())) {
      return new Local(FileNames.bytes(path), "", null);
    }
    return open(path, path.toUri().toString());
  }

  private static Local open(Path path, String label) {
    if (!Files.exists(path)) {
      throw new GatewayException(
          StatusCode.NOT_FOUND,
          "\"" + label + "\" does not exist. Give the folder that holds saved_model.pb.");
    }
    return copy(
        label,
        Files.isDirectory(path) ? out -> zipFolder(path, out) : out -> Files.copy(path, out));
  }

  private static Local resource(String label) {
    String name = label.substring(CLASSPATH.length()).replaceAll("^/+|/+$", "");
    ClassLoader[] loaders = {
      Thread.currentThread().getContextClassLoader(), ModelSource.class.getClassLoader()
    };
    for (ClassLoader loader : loaders) {
      // A jar need not have entries for its folders, so look for the file first.
      for (String suffix : SUFFIXES) {
        URL url = loader == null ? null : loader.getResource(name + suffix);
        if (url != null) {
          return switch (url.getProtocol()) {
            case "file" -> open(toPath(url));
            // An image that jlink made is a file system, whose folders can be listed.
            case "jrt" ->
                open(toPath(url).resolve(suffix.isEmpty() ? "" : "..").normalize(), label);
            default -> copy(label, out -> copyResource(url, suffix, out));
          };
        }
      }
    }
    throw new GatewayException(
        StatusCode.NOT_FOUND,
        "\""
            + label
            + "\" is not on the classpath. Name a resource folder that holds saved_model.pb, or an"
            + " archive."
            + (ModelSource.class.getModule().isNamed()
                ? " If it is in a module, declare `opens` for that folder."
                : ""));
  }

  static Path toPath(URL url) {
    try {
      return Path.of(url.toURI());
    } catch (URISyntaxException e) {
      return Path.of(url.getPath()); // some class loaders leave spaces unescaped
    }
  }

  static Local copy(String label, Content content) {
    Local local = null;
    try {
      Scratch scratch = new Scratch();
      Path archive = scratch.folder.resolve("copy.archive");
      local = new Local(FileNames.bytes(archive), label, scratch);
      try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(archive))) {
        content.writeTo(out);
      }
      return local;
    } catch (IOException | UncheckedIOException e) {
      if (local != null) {
        local.close();
      }
      throw new GatewayException(
          StatusCode.UNAVAILABLE,
          "\"" + label + "\" cannot be copied to the temporary folder (java.io.tmpdir): " + e,
          e);
    }
  }

  static ZipOutputStream zip(OutputStream out) {
    ZipOutputStream zip = new ZipOutputStream(out);
    zip.setLevel(Deflater.NO_COMPRESSION);
    return zip;
  }

  private static void zipFolder(Path folder, OutputStream out) throws IOException {
    try (ZipOutputStream zip = zip(out);
        Stream<Path> walk = Files.walk(folder, FileVisitOption.FOLLOW_LINKS)) {
      for (Path file : walk.filter(Files::isRegularFile).toList()) {
        StringJoiner name = new StringJoiner("/");
        folder.relativize(file).forEach(part -> name.add(part.toString()));
        zip.putNextEntry(new ZipEntry(name.toString()));
        Files.copy(file, zip);
      }
    }
  }

  private static void copyResource(URL url, String suffix, OutputStream out) throws IOException {
    URLConnection connection = url.openConnection();
    connection.setUseCaches(false); // so that closing the jar does not close the class loader's
    if (connection instanceof JarURLConnection inJar
        && (!suffix.isEmpty() || inJar.getJarEntry().isDirectory())) {
      String entry = inJar.getJarEntry().getName();
      try (JarFile jar = inJar.getJarFile()) {
        zipEntries(jar, entry.substring(0, entry.lastIndexOf('/') + 1), out);
      }
    } else if (suffix.isEmpty()) {
      try (InputStream in = connection.getInputStream()) {
        in.transferTo(out);
      }
    } else {
      throw new IOException("this class loader cannot list " + url + "; ship the model as a zip");
    }
  }

  private static void zipEntries(JarFile jar, String prefix, OutputStream out) throws IOException {
    try (ZipOutputStream zip = zip(out)) {
      for (JarEntry entry : Collections.list(jar.entries())) {
        if (entry.getName().startsWith(prefix) && !entry.isDirectory()) {
          zip.putNextEntry(new ZipEntry(entry.getName().substring(prefix.length())));
          try (InputStream in = jar.getInputStream(entry)) {
            in.transferTo(zip);
          }
        }
      }
    }
  }
}
