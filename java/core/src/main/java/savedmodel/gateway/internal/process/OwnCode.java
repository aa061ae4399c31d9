package savedmodel.gateway.internal.process;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.JarURLConnection;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.Gateway;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.files.Scratch;
import savedmodel.gateway.internal.runtime.Build;

/** Finds the classes of this jar, for a child JVM to run. */
final class OwnCode {
  private static final String PACKAGE = Gateway.class.getPackageName();

  /** Naming the class keeps it in a jar that is minimised. */
  static final String MAIN = Gateway.class.getName();

  private static @Nullable List<String> found;

  /** Its lock keeps another process from removing the copy. */
  @SuppressWarnings("UnusedVariable")
  private static @Nullable Scratch kept;

  private OwnCode() {}

  /** A build tool may keep classes and resources apart. A jlink image needs no classpath. */
  static synchronized List<String> classpath() {
    if (found == null) {
      Set<String> roots = new LinkedHashSet<>();
      try {
        for (String name : List.of("Build.class", "version.txt")) {
          URL url = Objects.requireNonNull(Build.class.getResource(name));
          if (!url.getProtocol().equals("jrt")) {
            roots.add(rootOf(url).toString());
          }
          if (!url.getProtocol().equals("file")) {
            break;
          }
        }
      } catch (IOException | URISyntaxException | IllegalArgumentException e) {
        throw new GatewayException(
            StatusCode.FAILED_PRECONDITION,
            "The classes of gateway-core cannot be given to a child process ("
                + e
                + "). Set gateway.process to a command, such as `java -jar runtime.jar stdio`.",
            e);
      }
      found = List.copyOf(roots);
    }
    return found;
  }

  private static Path rootOf(URL url) throws IOException, URISyntaxException {
    String folder = Build.class.getPackageName().replace('.', '/');
    String address = url.toString();
    String root = address.substring(0, address.lastIndexOf(folder)).replace(" ", "%20");
    if (url.getProtocol().equals("file")) {
      return Path.of(new URI(root));
    }
    if (root.matches("jar:file:((?!!/).)*!/")) {
      return Path.of(new URI(root.substring("jar:".length(), root.length() - "!/".length())));
    }
    return copied(url);
  }

  /** A JVM cannot start from a jar inside a jar. */
  private static Path copied(URL url) throws IOException {
    if (!(url.openConnection() instanceof JarURLConnection connection)) {
      throw new IOException("this class loader cannot list " + url);
    }
    connection.setUseCaches(false); // so that closing the jar does not close the class loader's
    Scratch scratch = new Scratch();
    kept = scratch;
    scratch.keepUntilExit();
    Path copy = scratch.folder.resolve("core.jar");
    copy.toFile().deleteOnExit();
    try (JarFile jar = connection.getJarFile();
        OutputStream file = Files.newOutputStream(copy);
        ZipOutputStream zip = new ZipOutputStream(file)) {
      for (JarEntry entry : Collections.list(jar.entries())) {
        if (entry.getName().startsWith(PACKAGE.replace('.', '/'))) {
          zip.putNextEntry(new ZipEntry(entry.getName()));
          try (InputStream in = jar.getInputStream(entry)) {
            in.transferTo(zip);
          }
        }
      }
    }
    return copy;
  }
}
