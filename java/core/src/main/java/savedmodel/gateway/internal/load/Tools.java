package savedmodel.gateway.internal.load;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.host.EmbeddedHost;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.runtime.Care;

/**
 * Runs a command of {@code gateway} in a child process, on the Python and the op packs that a load
 * from this classpath would use. {@code gateway/_java/tools.py} is the other end.
 */
public final class Tools extends OpPacks {
  public static final Set<String> COMMANDS = Set.of("inspect", "profile", "run", "tune");

  private final List<String> arguments;

  private Tools(List<String> arguments) {
    this.arguments = arguments;
  }

  /** Takes the command and its arguments, and returns its exit status. */
  public static int run(List<String> arguments) {
    EmbeddedHost.ONE.runtime(Care.USUAL);
    return (int)
        new Tools(arguments).send(EmbeddedHost.ONE, "tool", Map.of()).get("status").number();
  }

  @Override
  protected Map<String, ?> answer(Host host, String name, Wire request) {
    if (!name.equals("run")) {
      return super.answer(host, name, request);
    }
    List<String> command = new ArrayList<>(request.get("command").texts());
    command.addAll(arguments);
    try {
      Process child = new ProcessBuilder(command).inheritIO().start();
      Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(child)));
      return Map.of("status", child.onExit().join().exitValue());
    } catch (IOException e) {
      throw new GatewayException(StatusCode.UNAVAILABLE, "Python cannot be started: " + e, e);
    }
  }

  /** Ctrl-C reaches the child too, which then gets a moment to remove its files. */
  private static void stop(Process child) {
    child.onExit().completeOnTimeout(child, 1, TimeUnit.SECONDS).join().destroy();
  }
}
