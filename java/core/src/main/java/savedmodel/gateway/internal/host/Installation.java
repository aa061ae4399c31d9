package savedmodel.gateway.internal.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.files.Cache;
import savedmodel.gateway.internal.jni.Native;
import savedmodel.gateway.internal.runtime.Build;

/**
 * Stands for a Python that has the gateway in it, as {@code gateway/_java/environment.py} describes
 * it, and loads its native libraries into this process.
 */
final class Installation {
  /**
   * Holds the description of the Python that runs in this process. Whoever starts it sets this:
   * {@code gateway.jvm}, or the first class loader to need one. The name is put together here,
   * since shading would relocate a constant that looks like one of our classes.
   */
  static final String PROPERTY = String.join(".", "savedmodel", "gateway", "running").intern();

  private static final String API = GatewayException.class.getPackageName();

  /** This is the build, a line break, and the encoded fields in hex. */
  private final String description;

  private final Wire fields;

  private Installation(String description, Wire fields) {
    this.description = description;
    this.fields = fields;
  }

  static Installation of(Map<String, ?> fields) {
    return parse(Build.CURRENT + "\n" + HexFormat.of().formatHex(Wire.encode(fields)), "");
  }

  /** Refuses another build than this jar's, with a message that begins with {@code subject}. */
  static Installation parse(String description, String subject) {
    String[] lines = description.split("\n", -1);
    if (!lines[0].equals(Build.CURRENT)) {
      throw new GatewayException(
          StatusCode.FAILED_PRECONDITION,
          subject
              + " has savedmodel-gateway "
              + Build.contrast(lines[0])
              + ". Use the same version of both: `gateway classpath` prints the package's own"
              + " jar.");
    }
    return new Installation(description, Wire.decode(HexFormat.of().parseHex(lines[1])));
  }

  private Wire get(String field) {
    return fields.get(field);
  }

  static Optional<Installation> running() {
    String described = System.getProperty(PROPERTY);
    return described == null
        ? Optional.empty()
        : Optional.of(parse(described, "The Python that runs in this process"));
  }

  void announce() {
    System.setProperty(PROPERTY, description);
  }

  private String python() {
    return get("executable").text();
  }

  /** Describes the runtime jar that it came from, if it did. */
  Optional<Wire> runtime() {
    return fields.has("runtime") ? Optional.of(fields.get("runtime")) : Optional.empty();
  }

  void loadBinding() {
    Path library = Path.of(get("library_folder").text(), "libgateway_jni.so");
    String failed = "The native library " + library + " cannot be loaded: ";
    try {
      Binding.load(library);
    } catch (IOException e) {
      throw new GatewayException(StatusCode.FAILED_PRECONDITION, failed + e.getMessage(), e);
    } catch (UnsatisfiedLinkError e) {
      throw new GatewayException(StatusCode.FAILED_PRECONDITION, failed + withCure(e), e);
    }
  }

  /** Starts its Python in this process, unless it runs there already, and returns the host. */
  Object connect() {
    byte[][] path = get("path").items().stream().map(Wire::bytes).toArray(byte[][]::new);
    byte[] embed = (get("library_folder").text() + "/libgateway_embed.so").getBytes(UTF_8);
    try {
      return Native.connect(
          embed,
          get("libpython").bytes(),
          get("executable").bytes(),
          path,
          get("jpype_jar").bytes());
    } catch (GatewayException e) {
      String who = runtime().isPresent() ? "The runtime" : "Python (" + python() + ")";
      throw new GatewayException(e.code(), who + " did not start in this JVM: " + withCure(e), e);
    }
  }

  /** Adds a cure to a failure to start, which is mostly in the dynamic linker's words. */
  private String withCure(Throwable failure) {
    String said = String.valueOf(failure.getMessage());
    Optional<Wire> runtime = runtime();
    String cure;
    if (said.contains("failed to map segment")) {
      cure =
          "Its folder is probably mounted noexec. "
              + (runtime.isPresent() ? Cache.CURE : "Install it elsewhere.");
    } else if (said.contains("cannot open shared") && said.matches("(?s).*lib(stdc|gcc_s).*")) {
      cure = "Install the C++ runtime: the package libstdc++6, or libstdc++ on Red Hat.";
    } else if (said.matches("(?s).*version `(GLIBC|CXXABI).*")) {
      cure =
          "It was built for a newer Linux than this"
              + runtime.map(each -> ", with glibc " + each.get("glibc").text()).orElse("")
              + ". Use a newer one, or the portable build, which runs on glibc 2.28.";
    } else if (runtime.isPresent()) {
      cure = "Run `java -cp CLASSPATH " + API + ".Gateway doctor`.";
    } else {
      cure = "Run `" + python() + " -m gateway doctor`.";
    }
    return said + ". " + cure;
  }
}
