package savedmodel.gateway;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.load.ModelSource;
import savedmodel.gateway.internal.load.OpPacks;
import savedmodel.gateway.internal.load.Tools;
import savedmodel.gateway.internal.process.Hosts;
import savedmodel.gateway.internal.runtime.Care;

/** Runs the commands of {@link Gateway#main}, which print as those of {@code gateway} do. */
final class Commands {
  private static final String USAGE =
      """
      Usage: java -jar RUNTIME.jar COMMAND
             java -cp CLASSPATH %s COMMAND

        doctor [--tag TAG]... [MODEL]...
            Check the runtime, the op packs and the engine, and load the models.
        unpack
            Fill the cache, so that any user can run from it, read-only. Name it with
            GATEWAY_CACHE_DIR or -Dgateway.cache.
        stdio
            Run models for another JVM, whose setting gateway.process starts this command.

      With gateway-fast on the classpath (add --help for each one's options):

        inspect MODEL
            Show a model's signatures, its custom ops, and how it is tuned.
        run MODEL [REQUEST]
            Answer a request in TensorFlow Serving's JSON.
        profile MODEL REQUEST
            Show where the time of a call goes.
        tune MODEL [REQUEST]... -o OUT
            Write a copy of the model that runs faster on this machine.
      """;

  private final PrintStream out;
  private boolean isHealthy = true;

  Commands(PrintStream out) {
    this.out = out;
  }

  /** Returns the exit status: 1 for a problem, and 2 for arguments that make no command. */
  int run(List<String> arguments) {
    Iterator<String> words = arguments.iterator();
    String command = words.hasNext() ? words.next() : "";
    if (Tools.COMMANDS.contains(command)) {
      return tool(arguments);
    }
    List<String> tags = new ArrayList<>();
    List<String> models = new ArrayList<>();
    boolean isValid = command.equals("doctor") || arguments.equals(List.of("unpack"));
    while (words.hasNext()) {
      String word = words.next();
      if (word.equals("--tag") && words.hasNext()) {
        tags.add(words.next());
      } else {
        isValid &= !word.startsWith("-");
        models.add(word);
      }
    }
    if (!isValid) {
      boolean wantsHelp = arguments.contains("--help") || arguments.contains("-h");
      (wantsHelp ? out : System.err).print(USAGE.formatted(Gateway.class.getName()));
      return wantsHelp ? 0 : 2;
    }
    show("ok", "Java", Runtime.version() + " at " + System.getProperty("java.home"));
    Care care = command.equals("unpack") ? Care.DURABLE : Care.THOROUGH;
    if (check("runtime", () -> runtime(care))) {
      // Models come first, since a tuned one may choose how TensorFlow is opened.
      for (String model : models) {
        check("model", () -> loaded(model, tags));
      }
      if (check("TensorFlow", Gateway::tensorFlowVersion)) {
        survey(care == Care.DURABLE);
      }
    }
    return isHealthy ? 0 : 1;
  }

  private static int tool(List<String> arguments) {
    try {
      if (Hosts.isElsewhere()) {
        throw new GatewayException(
            StatusCode.FAILED_PRECONDITION,
            "The command "
                + arguments.get(0)
                + " does not follow gateway.process. Run it on Linux, without that setting.");
      }
      return Tools.run(arguments);
    } catch (GatewayException e) {
      System.err.println("Error: " + e.getMessage());
      return 1;
    }
  }

  private void show(String verdict, String name, String text) {
    isHealthy &= !verdict.equals("PROBLEM");
    String head = String.format("%-8s%-14s", verdict, name);
    out.println(head + text.replace("\n", "\n" + " ".repeat(head.length())));
  }

  private boolean check(String name, Supplier<String> step) {
    try {
      show("ok", name, step.get());
      return true;
    } catch (GatewayException e) {
      show("PROBLEM", name, String.valueOf(e.getMessage()));
      return false;
    }
  }

  private static String runtime(Care care) {
    Optional<Wire> found = Hosts.current().runtime(care);
    if (found.isEmpty()) {
      return "an installed Python, which `gateway doctor` checks further";
    }
    Wire runtime = found.get();
    return runtime.get("label").text()
        + "\nunpacked and checked in "
        + runtime.get("cache").text()
        + "\n"
        + String.join(", ", runtime.get("components").texts());
  }

  private void survey(boolean isForOthers) {
    try {
      Wire reply = OpPacks.request(Hosts.current(), "survey", Map.of("for_others", isForOthers));
      for (Wire row : reply.get("rows").items()) {
        show(row.get("verdict").text(), row.get("name").text(), row.get("text").text());
      }
    } catch (GatewayException e) {
      show("PROBLEM", "op packs", String.valueOf(e.getMessage()));
    }
  }

  private static String loaded(String path, List<String> tags) {
    try (SavedModelBundle model = SavedModelBundle.load(path, tags.toArray(String[]::new))) {
      List<String> keys = model.signatures().stream().map(Signature::key).toList();
      return (path.contains("://") ? ModelSource.name(path) : path)
          + " loads, with the signatures "
          + keys;
    }
  }
}
