package savedmodel.gateway.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** Names this jar's build. It works only with a Python or a runtime jar of the same. */
public final class Build {
  /** This is the number of the same name in {@code gateway/_java/environment.py}. */
  private static final int INTERFACE = 9;

  public static final String VERSION = resource(Build.class, "version.txt").strip();

  public static final String CURRENT = VERSION + " (interface " + INTERFACE + ")";

  private Build() {}

  /** Reads a text that lies beside a class. */
  public static String resource(Class<?> beside, String name) {
    try (InputStream in = beside.getResourceAsStream(name)) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Words how another build differs. Interfaces are named only if the versions are the same. */
  public static String contrast(String other) {
    String version = other.split(" ", -1)[0];
    boolean isSame = VERSION.equals(version);
    return (isSame ? other : version)
        + ", but the gateway-core jar is "
        + (isSame ? CURRENT : VERSION);
  }
}
