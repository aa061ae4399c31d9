package savedmodel.gateway.internal.process;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.runtime.Machine;

/**
 * Says how to start the far side. No shell reads the command.
 *
 * @param setting the value of {@code gateway.process}
 * @param cure what to do if the command cannot be run, or ends before it has greeted
 */
record Launch(String setting, List<String> command, String cure) {
  static final String CHILD = "child";
  private static final String DOCKER = "docker";
  private static final String IMAGE = "eclipse-temurin:17-jre";
  private static final String CACHE = "/var/cache/savedmodel-gateway";

  /** G1 frees a large tensor without copying another. The JVM must not print into the pipe. */
  static final List<String> JVM_OPTIONS =
      List.of(
          "-XX:+UseG1GC",
          "-XX:MaxRAMPercentage=50",
          "-XX:-UsePerfData",
          "-XX:+DisplayVMOutputToStderr",
          "-Xlog:disable",
          "-Xlog:all=warning:stderr",
          "--enable-native-access=ALL-UNNAMED");

  /** A backslash is an ordinary character, as it is in a path on Windows. */
  private static final Pattern PIECE = Pattern.compile("\\G(?:\"([^\"]*)\"|'([^']*)'|([^\"']))");

  static Launch of(String setting) {
    return switch (setting) {
      case CHILD -> new Launch(setting, child(), "It is started with this JVM's own `java`.");
      case DOCKER ->
          new Launch(
              setting,
              docker(),
              "Install Docker, start it, and put `docker` on the PATH. The image, which"
                  + " gateway.image names, needs `sh` and Java 17 or later.");
      case "wsl" ->
          new Launch(
              setting,
              List.of("wsl.exe", "--exec", "sh"),
              "Run `wsl --install`, and install Java 17 or later in the default distribution, as"
                  + " with `sudo apt install default-jre-headless`.");
      default ->
          new Launch(
              setting,
              words(setting),
              "gateway.process is child, docker, wsl, a command that starts"
                  + " `savedmodel.gateway.Gateway stdio`, or one whose last word is `sh`.");
    };
  }

  boolean isChild() {
    return setting.equals(CHILD);
  }

  /** Says whether it starts a shell, which must be sent the gateway itself. */
  boolean isShell() {
    return command.get(command.size() - 1).matches("(.*/)?sh");
  }

  /** Returns how long it may be silent before it greets. Docker may have to download an image. */
  int secondsToStart() {
    return setting.equals(DOCKER) ? 600 : ProcessHost.SILENT_SECONDS;
  }

  /** Begins a sentence about it. */
  String subject() {
    return "The process that runs the models (gateway.process=" + setting + ")";
  }

  private static List<String> child() {
    Machine.platform(); // refuses a machine that cannot run it
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(JVM_OPTIONS);
    if (OwnCode.classpath().isEmpty()) { // it is a module of this JVM's image
      command.add("--enable-native-access=" + Launch.class.getModule().getName());
    }
    command.add("-XX:ErrorFile=" + System.getProperty("java.io.tmpdir") + "/hs_err_pid%p.log");
    for (String name : List.of("gateway.python", "gateway.cache", "java.io.tmpdir")) {
      if (System.getProperty(name) != null) {
        command.add("-D" + name + "=" + System.getProperty(name));
      }
    }
    command.addAll(
        List.of(
            "-cp", String.join(File.pathSeparator, OwnCode.classpath()), OwnCode.MAIN, "stdio"));
    return command;
  }

  /** Docker would keep a log of the standard output, which is every result. */
  private static List<String> docker() {
    String image = Hosts.setting("image", "GATEWAY_IMAGE");
    if (image.startsWith("-")) {
      throw invalid("gateway.image is the name of an image, such as " + IMAGE + ", not " + image);
    }
    return List.of(
        "docker",
        "run",
        "--interactive",
        "--rm",
        "--network=none",
        "--log-driver=none",
        "--volume=savedmodel-gateway:" + CACHE,
        "--env=GATEWAY_CACHE_DIR=" + CACHE,
        image.isEmpty() ? IMAGE : image,
        "sh");
  }

  private static List<String> words(String command) {
    List<String> words = new ArrayList<>();
    StringBuilder word = null;
    Matcher piece = PIECE.matcher(command + " ");
    int end = 0;
    while (piece.find()) {
      end = piece.end();
      String plain = piece.group(3);
      if (plain == null || !plain.isBlank()) {
        word = word == null ? new StringBuilder() : word;
        word.append(plain != null ? plain : piece.group(piece.group(1) != null ? 1 : 2));
      } else if (word != null) {
        words.add(word.toString());
        word = null;
      }
    }
    if (end <= command.length()) {
      throw invalid("gateway.process has a quotation mark that is not closed: " + command);
    }
    return words;
  }

  private static GatewayException invalid(String message) {
    return new GatewayException(StatusCode.INVALID_ARGUMENT, message + ".");
  }
}
