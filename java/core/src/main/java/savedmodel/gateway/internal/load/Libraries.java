package savedmodel.gateway.internal.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import savedmodel.gateway.internal.host.Host;

/** Brings a host the op libraries that a user has named. */
public final class Libraries {
  private Libraries() {}

  /** It is equal to any other load of that path, so a restart repeats only one. */
  private record Load(String path) implements Consumer<Host> {
    byte[] on(Host host) {
      return host.request("load_library", Map.of("path", pathOn(host, path)))
          .get("op_list")
          .bytes();
    }

    @Override
    public void accept(Host host) {
      on(host);
    }
  }

  /** Loads a library for good, and returns its serialized {@code OpList}. */
  public static byte[] load(Host host, String path) {
    Load load = new Load(path);
    byte[] ops = load.on(host);
    host.repeatAfterRestart(load);
    return ops;
  }

  /** Returns the paths that the libraries have on that host. */
  public static List<byte[]> on(Host host, List<String> paths) {
    List<byte[]> found = new ArrayList<>();
    for (String path : paths) {
      found.add(pathOn(host, path));
    }
    return found;
  }

  /** A path that is no file here is left for the host to find, or to refuse. */
  private static byte[] pathOn(Host host, String path) {
    if (host.sharesFiles() || !Files.isRegularFile(Place.parse(path))) {
      return path.getBytes(UTF_8);
    }
    try (Place file = Place.toRead(path)) {
      return host.request("receive", Map.of("path", file.on(host))).get("path").bytes();
    }
  }
}
