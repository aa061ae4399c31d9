package savedmodel.gateway.internal.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.files.Checksums;
import savedmodel.gateway.internal.runtime.Build;
import savedmodel.gateway.internal.runtime.Layer;

/**
 * Starts the far side's process, waits for its greeting, and says how it has ended. Its standard
 * error goes to this JVM's, as TensorFlow's would in this process.
 */
final class FarProcess {
  private static final String WANTS_JAR = "savedmodel-gateway wants its jar";
  private static final int LONGEST_LINE = 400;
  private static final int KEPT_CHARACTERS = 4000;
  private static final int MILLIS_TO_END = 3000;

  /** The far side is not the application, so it must not start a second debugger or agent. */
  private static final List<String> NOT_INHERITED =
      List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS");

  private final Launch launch;
  private final Process process;
  private final StringBuilder lastOutput = new StringBuilder();
  private final CountDownLatch outputEnded = new CountDownLatch(1);

  private FarProcess(Launch launch, Process process) {
    this.launch = launch;
    this.process = process;
  }

  /** Returns once the far side has greeted. */
  static FarProcess start(Launch launch, List<ClassLoader> loaders) {
    byte[] jar = launch.isShell() ? coreJar(loaders) : new byte[0];
    ProcessBuilder builder = new ProcessBuilder(launch.command());
    builder.environment().keySet().removeAll(NOT_INHERITED);
    builder.environment().put("WSL_UTF8", "1"); // or wsl.exe reports its errors in UTF-16
    FarProcess far;
    try {
      far = new FarProcess(launch, builder.start());
    } catch (IOException e) {
      throw new GatewayException(
          StatusCode.FAILED_PRECONDITION,
          launch.subject() + " cannot be started. " + e.getMessage() + ". " + launch.cure(),
          e);
    }
    Daemons.run(far::passOutputOn);
    far.awaitGreeting(jar);
    return far;
  }

  /** Finds the copy in a runtime jar, since this jar's classes may be shaded or hard to list. */
  private static byte[] coreJar(List<ClassLoader> loaders) {
    for (ClassLoader loader : loaders) {
      try (InputStream in = loader.getResourceAsStream(Layer.ROOT + "core.zip")) {
        if (in != null) {
          return in.readAllBytes();
        }
      } catch (IOException e) {
        throw new GatewayException(
            StatusCode.UNAVAILABLE, "The runtime jar cannot be read: " + e, e);
      }
    }
    throw new GatewayException(
        StatusCode.FAILED_PRECONDITION,
        "There is no runtime jar on the classpath to send to the process that runs the models. Add"
            + " the dependency savedmodel.gateway:gateway-runtime:"
            + Build.VERSION
            + ", with the classifier linux-x86_64, or linux-aarch64 for Apple silicon and other Arm"
            + " machines.");
  }

  InputStream in() {
    return process.getInputStream();
  }

  OutputStream out() {
    return process.getOutputStream();
  }

  private void passOutputOn() {
    byte[] block = new byte[8192];
    try (InputStream errors = process.getErrorStream()) {
      for (int count = errors.read(block); count >= 0; count = errors.read(block)) {
        try {
          synchronized (lastOutput) {
            lastOutput.append(new String(block, 0, count, UTF_8));
            lastOutput.delete(0, Math.max(0, lastOutput.length() - KEPT_CHARACTERS));
          }
          System.err.write(block, 0, count);
          System.err.flush();
        } catch (OutOfMemoryError full) {
          // This output is lost, but the process must not find its pipe closed.
        }
      }
    } catch (IOException e) {
      // The process has ended.
    } finally {
      outputEnded.countDown();
    }
  }

  private void awaitGreeting(byte[] jar) {
    AtomicReference<@Nullable String> greeting = new AtomicReference<>();
    CountDownLatch answered = new CountDownLatch(1);
    Daemons.run(
        () -> {
          try {
            greeting.set(greet(jar));
          } catch (IOException e) {
            // It has ended, and what it has written says why.
          } finally {
            answered.countDown();
          }
        });
    int seconds = launch.secondsToStart();
    if (!Daemons.within(1000L * seconds, answered::await)) {
      throw failedStart(new FrameReader.Garbled("did not answer in " + seconds + " s"));
    }
    String line = greeting.get();
    if (line == null) {
      throw failedStart(null);
    }
    if (!line.startsWith(Server.GREETING)) {
      throw failedStart(FrameReader.stray(line));
    }
    String build = line.substring(Server.GREETING.length());
    if (build.endsWith("\r")) {
      throw failedStart(new FrameReader.Garbled("has a terminal, which changes its bytes"));
    }
    if (!build.equals(Build.CURRENT)) {
      stop();
      throw new GatewayException(
          StatusCode.FAILED_PRECONDITION,
          launch.subject()
              + " has savedmodel-gateway "
              + Build.contrast(build)
              + ". Use the same version on both sides: import gateway-bom.");
    }
  }

  private GatewayException failedStart(@Nullable Throwable cause) {
    return new GatewayException(
        StatusCode.FAILED_PRECONDITION, stop(cause, " It has not started. " + launch.cure()));
  }

  private String greet(byte[] jar) throws IOException {
    if (!launch.isShell()) {
      return line();
    }
    String variables =
        "sum=%s size=%s options='%s' main=%s\n"
            .formatted(
                Checksums.sha256(new ByteArrayInputStream(jar)),
                Integer.toString(jar.length),
                String.join(" ", Launch.JVM_OPTIONS),
                String.join(".", "savedmodel", "gateway", "Gateway")); // which is never shaded
    send((variables + Build.resource(FarProcess.class, "start.sh")).getBytes(UTF_8));
    String line = line();
    if (line.equals(WANTS_JAR)) {
      send(jar);
      return line();
    }
    return line;
  }

  private void send(byte[] bytes) {
    try {
      out().write(bytes);
      out().flush();
    } catch (IOException e) {
      // It has ended, and what it has written says why.
    }
  }

  private String line() throws IOException {
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    for (int next = in().read(); next != '\n' && line.size() < LONGEST_LINE; next = in().read()) {
      if (next < 0) {
        if (line.size() == 0) {
          throw new EOFException();
        }
        break;
      }
      line.write(next);
    }
    return line.toString(UTF_8);
  }

  /** Closes its input, and kills it if that is not enough. Returns whether that was enough. */
  private boolean stop() {
    Daemons.run(
        () -> {
          try {
            out().close(); // this waits for a writer that is stuck
          } catch (IOException e) {
            // It has ended already.
          }
        });
    if (Daemons.within(MILLIS_TO_END, process::waitFor)) {
      return true;
    }
    process.descendants().forEach(ProcessHandle::destroyForcibly);
    process.toHandle().destroyForcibly();
    return false;
  }

  /** Makes sure that it has ended, and words that, with the advice and its last output. */
  String stop(@Nullable Throwable cause, String advice) {
    boolean hasEnded = stop();
    Daemons.within(1000, outputEnded::await);
    String what;
    if (cause instanceof FrameReader.Garbled) {
      what = cause.getMessage();
    } else if (cause != null && !(cause instanceof IOException)) {
      what = "was stopped, because of " + cause;
    } else {
      what = hasEnded ? "has ended with " + exit(process.exitValue()) : "has closed its pipes";
      what += cause instanceof EOFException ? ", and its last message is truncated" : "";
    }
    String output;
    synchronized (lastOutput) {
      output = lastOutput.toString().strip();
    }
    return launch.subject()
        + " "
        + what
        + "."
        + advice
        + (output.isEmpty() ? "" : "\nIts last output:\n" + output);
  }

  private static String exit(int status) {
    return "status "
        + status
        + switch (status) {
          case 134, 139 -> " (a crash)";
          case 137 -> " (it was killed, as happens when memory runs out)";
          default -> "";
        };
  }
}
