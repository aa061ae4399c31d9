package savedmodel.gateway.internal.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/** Finds a Python that has the gateway, by asking each candidate in a child process. */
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

  static Installation find() {
    String system = System.getProperty("os.name") + " " + System.getProperty("os.arch");
    if (!system.equals("Linux amd64")) {
      throw new GatewayException(
          StatusCode.FAILED_PRECONDITION,
          "savedmodel-gateway runs on Linux x86_64 only, and this is "
              + system
              + ". Use a linux/amd64 container.");
    }
    StringBuilder tried = new StringBuilder();
    for (Map.Entry<String, String> candidate : candidates().entrySet()) {
      try {
        return ask(candidate.getKey());
      } catch (Unusable e) {
        tried.append(
            "\n  " + candidate.getKey() + " (" + candidate.getValue() + "): " + e.getMessage());
      }
    }
    throw new GatewayException(
        StatusCode.FAILED_PRECONDITION,
        "No usable Python was found. Tried:"
            + tried
            + "\n"
            + "Install savedmodel-gateway with pip into Python 3.11 or later, and name that Python"
            + " with -Dgateway.python=PATH or GATEWAY_PYTHON=PATH.");
  }

  /** Lists each command with where it came from. One that the user named is the only one. */
  private static Map<String, String> candidates() {
    String property = System.getProperty("gateway.python", "");
    if (!property.isEmpty()) {
      return Map.of(interpreter(property), "the gateway.python property");
    }
    String variable = System.getenv().getOrDefault("GATEWAY_PYTHON", "");
    if (!variable.isEmpty()) {
      return Map.of(interpreter(variable), "GATEWAY_PYTHON");
    }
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
    byte[] output = run(python);
    int marker = new String(output, ISO_8859_1).indexOf(MARKER);
    if (marker < 0) {
      String[] lines = new String(output, UTF_8).strip().split("\n", -1);
      String last = lines[lines.length - 1];
      throw new Unusable(last.isEmpty() ? "it is not a Python." : last);
    }
    Installation found =
        new Installation(Arrays.copyOfRange(output, marker + MARKER.length(), output.length));
    Optional<String> mismatch = found.mismatch();
    if (mismatch.isPresent()) {
      throw new Unusable(mismatch.get());
    }
    return found;
  }

  /** Returns its report, which fits a pipe's buffer and so can be read after the wait. */
  private static byte[] run(String python) throws Unusable {
    try {
      Process process =
          new ProcessBuilder(python, "-c", Installation.resource("report.py"))
              .redirectErrorStream(true)
              .start();
      try (InputStream output = process.getInputStream()) {
        process.getOutputStream().close();
        if (!process.waitFor(SECONDS_EACH, TimeUnit.SECONDS)) {
          throw new Unusable("it did not answer in " + SECONDS_EACH + " s.");
        }
        return output.readAllBytes();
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
