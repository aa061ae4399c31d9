package savedmodel.gateway;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.function.Supplier;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.load.Libraries;
import savedmodel.gateway.internal.load.OpPacks;
import savedmodel.gateway.internal.load.Place;

/** Holds what a loader has asked for, which can be asked of any host. It is immutable. */
record LoadRequest(Supplier<Place> source, Map<String, Object> options, List<String> libraries) {
  private Map<String, Object> optionsOn(Host host) {
    Map<String, Object> all = new HashMap<>(options);
    all.put("libraries", Libraries.on(host, libraries));
    return all;
  }

  /** Returns the fields of a request to load or to watch, which may name the version. */
  Map<String, Object> fields(Host host, Place place, OptionalLong version) {
    Map<String, Object> all = optionsOn(host);
    version.ifPresent(number -> all.put("version", number));
    return new HashMap<>(Map.of("path", place.on(host), "label", place.label, "options", all));
  }

  Wire load(Host host, Place place, boolean isChecked) {
    Map<String, Object> fields = fields(host, place, OptionalLong.empty());
    fields.put("is_checked", isChecked);
    return OpPacks.request(host, "load", fields);
  }

  Wire undoCheck(Host host, Wire before) {
    return OpPacks.request(
        host, "undo_check", Map.of("options", optionsOn(host), "before", before));
  }

  /** Returns a way to load just that model again. Python refuses if its files have changed. */
  Function<Host, Wire> reloadOf(Wire loaded) {
    OptionalLong version = loaded.get("version").optionalNumber("number");
    Wire fingerprint = loaded.get("fingerprint");
    return host -> {
      try (Place place = source.get()) {
        Map<String, Object> fields = fields(host, place, version);
        fields.putAll(Map.of("is_checked", false, "fingerprint", fingerprint));
        return OpPacks.request(host, "load", fields);
      }
    };
  }
}
