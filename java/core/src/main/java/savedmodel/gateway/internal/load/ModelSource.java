package savedmodel.gateway.internal.load;

import java.io.BufferedOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.JarURLConnection;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLConnection;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.Collections;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.files.Scratch;

/**
 * Gives Python a path to a model, wherever that is. A resource in a jar is copied into a temporary
 * archive, so that unpacking, with its checks and limits, exists once, in Python.
 */
public final class ModelSource {
  private static final String CLASSPATH = "classpath:";
  private static final List<String> SUFFIXES = List.of("/saved_model.pb", "/saved_model.pbtxt", "");

  private ModelSource() {}

  /** Writes the bytes of a file. */
  public interface Content {
    void writeTo(OutputStream file) throws IOException;
  }

  public static Place open(String path) {
    if (path.startsWith(CLASSPATH)) {
      return resource(path);
    }
    return Urls.store(path)
        .map(store -> Place.inStore(store, store.address, ""))
        .orElseGet(() -> Place.toRead(path));
  }

  public static Place open(Path path) {
    if (path.getFileSystem().equals(FileSystems.getDefault())) {
      return Place.toRead(path);
    }
    Path root = Place.withoutGraph(path.toAbsolutePath());
    return open(root, root.toUri().toString());
  }

  private static Place open(Path path, String label) {
    URI uri = path.toUri();
    String address = uri.getRawAuthority() == null ? "" : uri.toString();
    return Place.inStore(new ServedFiles(address, () -> path), label, FileNames.last(path));
  }

  /** Returns the last part of a path or URL, without any credentials. */
  public static String name(String given) {
    String path = given.contains("://") ? given.replaceAll("(?s)://.*@|\\?.*", "/") : given;
    return new File(path).getName();
  }

  private static Place resource(String label) {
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

  static Place copy(String label, Content archive) {
    return temporary(label, "copy.archive", archive);
  }

  /** Writes a model that is only a saved_model.pb to the temporary folder. */
  public static Place ofGraphFile(String label, Content savedModel) {
    return temporary(label, "saved_model.pb", savedModel);
  }

  private static Place temporary(String label, String name, Content content) {
    Place local = null;
    try {
      Scratch scratch = new Scratch();
      // A host that fetches the file's folder must not get the scratch folder's lock with it.
      Path file = scratch.folder.resolve("files").resolve(name);
      local = Place.ofCopy(file, label, scratch);
      Files.createDirectory(file.getParent());
      try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file))) {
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

  /** It has a fixed time, so that each copy of a model has the same checksum. */
  private static ZipEntry entry(String name) {
    ZipEntry entry = new ZipEntry(name);
    entry.setTimeLocal(LocalDateTime.of(2000, 1, 1, 0, 0));
    return entry;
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
          zip.putNextEntry(entry(entry.getName().substring(prefix.length())));
          try (InputStream in = jar.getInputStream(entry)) {
            in.transferTo(zip);
          }
        }
      }
    }
  }
}
