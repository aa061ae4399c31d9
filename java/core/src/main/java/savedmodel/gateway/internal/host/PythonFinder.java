package savedmodel.gateway.internal.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.runtime.Build;
import savedmodel.gateway.internal.runtime.Care;
import savedmodel.gateway.internal.runtime.Layer;
import savedmodel.gateway.internal.runtime.Machine;
import savedmodel.gateway.internal.runtime.RuntimeJar;

/** Finds a Python that has the gateway. An installed one is asked in a child process. */
final class PythonFinder {
  private static final String MARKER = "\0gateway\0";
  private static final int SECONDS_EACH = 60;

  private PythonFinder() {}

  /** Says why a candidate will not do. */
  private static final class Unusable extends Exception {
    private static final long serialVersionUID = 1;

    Unusable(String why) {
      super(why);
    }
  }

  /** Takes the Python that the user has named, else a runtime jar's, else an installed one. */
  static Installation find(RuntimeJar jar, Care care, boolean wantsTools) {
    String platform = Machine.platform();
    Map<String, String> named = named();
    List<Layer> layers = named.isEmpty() ? jar.layers(platform) : List.of();
    if (!layers.isEmpty()) {
      List<Layer> all = new ArrayList<>(layers);
      if (wantsTools) {
        jar.tools(layers.get(0)).ifPresent(all::add);
      }
      return PackedPython.unpack(all, care);
    }
    StringBuilder tried = new StringBuilder();
    for (Map.Entry<String, String> candidate : (named.isEmpty() ? usual() : named).entrySet()) {
      try {
        return ask(candidate.getKey());
      } catch (Unusable e) {
        tried.append(
            "\n  " + candidate.getKey() + " (" + candidate.getValue() + "): " + e.getMessage());
      }
    }
    String install =
        " savedmodel-gateway with pip into Python 3.11 or later, and name that Python with"
            + " -Dgateway.python=PATH or GATEWAY_PYTHON=PATH.";
    String cure;
    if (!named.isEmpty()) {
      cure = (jar.isPresent() ? "Name none, to use the runtime jar. Or install" : "Install");
    } else {
      cure =
          jar.otherPlatform()
                  .map(other -> "The runtime on the classpath is for " + other)
                  .orElse("There is no runtime jar on the classpath")
              + ": add the dependency gateway-runtime, with the classifier "
              + platform
              + ". A fat jar must keep its folder META-INF/savedmodel-gateway. Or install";
    }
    throw new GatewayException(
        StatusCode.FAILED_PRECONDITION,
        "No usable Python was found. Tried:" + tried + "\n" + cure + install);
  }

  /** Returns the command that the user has named, if any, with where it came from. */
  private static Map<String, String> named() {
    String property = System.getProperty("gateway.python", "");
    if (!property.isEmpty()) {
      return Map.of(interpreter(property), "the gateway.python property");
    }
    String variable = System.getenv().getOrDefault("GATEWAY_PYTHON", "");
    return variable.isEmpty() ? Map.of() : Map.of(interpreter(variable), "GATEWAY_PYTHON");
  }

  /** Lists the commands to try when none is named, each with where it came from. */
  private static Map<String, String> usual() {
    Map<String, String> found = new LinkedHashMap<>();
    aroundJar().ifPresent(python -> found.put(python, "the environment that holds the jar"));
    for (String name : new String[] {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
      String prefix = System.getenv().getOrDefault(name, "");
      if (!prefix.isEmpty()) {
        found.putIfAbsent(interpreter(prefix), name);
      }
    }
    found.put("python3", "the PATH");
    return found;
  }

  /** An environment's folder stands for its Python. */
  private static String interpreter(String given) {
    return new File(given).isDirectory() ? new File(given, "bin/python").getPath() : given;
  }

  /**
   * Finds the Python around this jar, which the wheel puts at
   * PREFIX/lib/pythonX.Y/site-packages/gateway/_lib/.
   */
  private static Optional<String> aroundJar() {
    CodeSource source = PythonFinder.class.getProtectionDomain().getCodeSource();
    if (source == null
        || source.getLocation() == null
        || !source.getLocation().getProtocol().equals("file")) {
      return Optional.empty();
    }
    try {
      Path jar = Path.of(source.getLocation().toURI());
      if (jar.getNameCount() < 6 || !jar.resolve("..").normalize().endsWith("gateway/_lib")) {
        return Optional.empty();
      }
      Path name = jar.getName(jar.getNameCount() - 5);
      Path python = jar.resolve("../../../../../../bin").resolve(name).normalize();
      return Files.isExecutable(python) ? Optional.of(python.toString()) : Optional.empty();
    } catch (URISyntaxException | IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  private static Installation ask(String python) throws Unusable {
    String output = run(python);
    int marker = output.indexOf(MARKER);
    try {
      if (marker >= 0) {
        return Installation.parse(output.substring(marker + MARKER.length()), "it");
      }
    } catch (GatewayException e) {
      throw new Unusable(String.valueOf(e.getMessage()));
    }
    String[] lines = output.strip().split("\n", -1);
    String last = lines[lines.length - 1];
    throw new Unusable(last.isEmpty() ? "it is not a Python." : last);
  }

  /** Returns its report, which fits a pipe's buffer and so can be read after the wait. */
  private static String run(String python) throws Unusable {
    try {
      Process process =
          new ProcessBuilder(
                  python, "-c", Build.resource(PythonFinder.class, "report.py"), Build.CURRENT)
              .redirectErrorStream(true)
              .start();
      try (InputStream output = process.getInputStream()) {
        process.getOutputStream().close();
        if (!process.waitFor(SECONDS_EACH, TimeUnit.SECONDS)) {
          throw new Unusable("it did not answer in " + SECONDS_EACH + " s.");
        }
        return new String(output.readAllBytes(), UTF_8);
      } finally {
        process.destroyForcibly();
      }
    } catch (IOException e) {
      throw new Unusable(
          "it cannot be run (" + (e.getCause() == null ? e : e.getCause()).getMessage() + ").");
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new Unusable("the wait for it was interrupted.");
    }
  }
}
