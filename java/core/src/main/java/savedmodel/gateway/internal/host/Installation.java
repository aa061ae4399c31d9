package savedmodel.gateway.internal.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.jni.Native;

/**
 * Stands for a Python that has the gateway in it, as {@code gateway/_java/environment.py} describes
 * it, and loads its native libraries into this process.
 */
final class Installation {
  /**
   * Holds the description of the Python that runs in this process. Whoever starts it sets this:
   * {@code gateway.jvm}, or the first class loader to need one.
   */
  static final String PROPERTY = "savedmodel.gateway.installation";

  /** This is the number of the same name in {@code gateway/_java/environment.py}. */
  private static final int INTERFACE = 4;

  private final byte[] description;

  /** Every release sends these three: its build, its executable, and the encoded rest. */
  private final List<Wire> parts;

  Installation(byte[] description) {
    this.description = description;
    this.parts = Wire.decode(description).items();
  }

  /** Reads the rest, which only a Python of this jar's own build is known to have. */
  private Wire get(String field) {
    return Wire.decode(parts.get(2).bytes()).get(field);
  }

  static Optional<Installation> running() {
    String described = System.getProperty(PROPERTY);
    return described == null
        ? Optional.empty()
        : Optional.of(new Installation(HexFormat.of().parseHex(described)));
  }

  void announce() {
    System.setProperty(PROPERTY, HexFormat.of().formatHex(description));
  }

  static String resource(String name) {
    try (InputStream in = Installation.class.getResourceAsStream(name)) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  String python() {
    return parts.get(1).text();
  }

  /** Says why this jar cannot use it, if it cannot. What passes between the two is not public. */
  Optional<String> mismatch() {
    String version = resource("version.txt").strip();
    String jar = version + " (interface " + INTERFACE + ")";
    String installed = parts.get(0).text();
    if (jar.equals(installed)) {
      return Optional.empty();
    }
    String installedVersion = installed.split(" ", -1)[0];
    boolean sameVersion = version.equals(installedVersion);
    return Optional.of(
        "it has savedmodel-gateway "
            + (sameVersion ? installed : installedVersion)
            + ", but the gateway-core jar is "
            + (sameVersion ? jar : version)
            + ". Use the same version of both: `gateway classpath` prints the package's own jar.");
  }

  void loadBinding() {
    Path library = Path.of(get("library_folder").text(), "libgateway_jni.so");
    try {
      try {
        System.load(library.toString());
      } catch (UnsatisfiedLinkError e) {
        if (!String.valueOf(e.getMessage()).contains("another classloader")) {
          throw e;
        }
        loadCopy(library);
      }
    } catch (IOException | UnsatisfiedLinkError e) {
      throw new GatewayException(
          StatusCode.FAILED_PRECONDITION,
          "The native library "
              + library
              + " cannot be loaded: "
              + e.getMessage()
              + ". Run `"
              + python()
              + " -m gateway doctor`.",
          e);
    }
  }

  /** The JVM gives a file to one class loader only. A copy links to the core that is loaded. */
  private static void loadCopy(Path library) throws IOException {
    Path folder = Files.createTempDirectory("gateway-");
    Path copy = folder.resolve(library.getFileName());
    try {
      System.load(Files.copy(library, copy).toString());
    } finally {
      Files.deleteIfExists(copy);
      Files.delete(folder);
    }
  }

  /** Starts its Python in this process, unless it runs there already, and returns the host. */
  Object connect() {
    byte[][] path = get("path").items().stream().map(Wire::bytes).toArray(byte[][]::new);
    byte[] embed = (get("library_folder").text() + "/libgateway_embed.so").getBytes(UTF_8);
    try {
      return Native.connect(
          embed, get("libpython").bytes(), parts.get(1).bytes(), path, get("jpype_jar").bytes());
    } catch (GatewayException e) {
      throw new GatewayException(
          e.code(),
          "Python ("
              + python()
              + ") did not start in this JVM: "
              + e.getMessage()
              + ". Run `"
              + python()
              + " -m gateway doctor`.",
          e);
    }
  }
}
