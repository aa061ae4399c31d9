package savedmodel.gateway.internal.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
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
  static final String PROPERTY = String.join(".", "savedmodel", "gateway", "installation").intern();

  private static final String API = GatewayException.class.getPackageName();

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

  String python() {
    return parts.get(1).text();
  }

  /** Says why this jar cannot use it, if it cannot. What passes between the two is not public. */
  Optional<String> mismatch() {
    String installed = parts.get(0).text();
    return installed.equals(Build.CURRENT)
        ? Optional.empty()
        : Optional.of(
            "it has savedmodel-gateway "
                + Build.contrast(installed)
                + ". Use the same version of both: `gateway classpath` prints the package's own"
                + " jar.");
  }

  /** Describes the runtime jar that it came from, if it did. */
  Optional<Wire> runtime() {
    Wire fields = Wire.decode(parts.get(2).bytes());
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
          embed, get("libpython").bytes(), parts.get(1).bytes(), path, get("jpype_jar").bytes());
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
