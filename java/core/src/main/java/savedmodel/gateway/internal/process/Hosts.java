package savedmodel.gateway.internal.process;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import savedmodel.gateway.internal.host.EmbeddedHost;
import savedmodel.gateway.internal.host.Host;

/** Chooses the host for a load, by the setting {@code gateway.process}. Any thread may ask. */
public final class Hosts {
  private static final Map<String, Supervisor> SUPERVISORS = new ConcurrentHashMap<>();

  private Hosts() {}

  /** Reads the system property gateway.NAME, or else the variable. It is empty if unset. */
  static String setting(String name, String variable) {
    String property = System.getProperty("gateway." + name, "").strip();
    return property.isEmpty() ? System.getenv().getOrDefault(variable, "").strip() : property;
  }

  private static String process() {
    return setting("process", "GATEWAY_PROCESS");
  }

  /** Says whether the host is one that does not have this JVM's files. */
  public static boolean isElsewhere() {
    String process = process();
    return !process.isEmpty() && !process.equals(Launch.CHILD);
  }

  /** Returns the host, and starts its process if need be. */
  public static Host current() {
    String process = process();
    return process.isEmpty()
        ? EmbeddedHost.ONE
        : SUPERVISORS.computeIfAbsent(process, Supervisor::new).host();
  }
}
