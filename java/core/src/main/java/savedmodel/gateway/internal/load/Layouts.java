package savedmodel.gateway.internal.load;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;

/** Asks Python where a folder's model is, for a module that has its own way to read files. */
public final class Layouts {
  private Layouts() {}

  /** Reads what lies below one folder, by the names on the path from there. */
  public interface Reader {
    /** A value is true for a sub-folder. */
    Map<String, Boolean> list(List<String> path) throws IOException;

    InputStream open(List<String> path) throws IOException;
  }

  /** Returns the path to the folder or file that a load would take. */
  public static List<String> choose(Host host, Reader reader, String label) {
    try (Place place = Place.inStore(new Served(reader), label, "")) {
      return host.request("choose", Map.of("path", place.on(host))).get("steps").texts();
    }
  }

  /** Python reads only a file that describes a layout, so it needs neither sizes nor times. */
  private static final class Served extends Store {
    private final Reader reader;

    Served(Reader reader) {
      super("");
      this.reader = reader;
    }

    @Override
    InputStream open(Wire parts) throws IOException {
      return reader.open(parts.texts());
    }

    @Override
    Map<String, ?> perform(Host host, String name, Wire request) throws IOException {
      return switch (name) {
        case "names" ->
            Map.of(
                "children",
                reader.list(request.get("parts").texts()).entrySet().stream()
                    .map(each -> Map.of("name", each.getKey(), "is_folder", each.getValue()))
                    .toList());
        case "describe" -> entry(false, -1, 0, 0, null, false);
        case "checksum" -> Map.of("checksum", "");
        default -> super.perform(host, name, request);
      };
    }
  }
}
