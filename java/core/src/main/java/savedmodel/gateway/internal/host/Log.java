package savedmodel.gateway.internal.host;

import java.lang.System.Logger.Level;

/** Writes our log lines. Finding a logger is slow, so that waits for the first. */
public final class Log {
  private Log() {}

  public static void log(Level level, String message) {
    System.getLogger("savedmodel.gateway").log(level, message);
  }

  /** Logs a line that came with a reply from Python. */
  public static void relay(Wire line) {
    log(Level.valueOf(line.get("level").text()), line.get("message").text());
  }
}
