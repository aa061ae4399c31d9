package savedmodel.gateway;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Wire;

/**
 * Describes one loaded graph. A watched model goes through many versions, and any other model has
 * one. It is immutable.
 */
final class Version {
  final String name;
  final OptionalLong number;

  /** This is its name without its number. */
  final String model;

  /** These are sorted by key. */
  final Map<String, Signature> signatures = new LinkedHashMap<>();

  final @Nullable String defaultKey;

  private final Wire described;

  /** Reads what {@code of_version} in {@code gateway/_java/describe.py} wrote. */
  Version(Wire described) {
    this.described = described;
    name = described.get("name").text();
    number = described.optionalNumber("number");
    String suffix = " version " + number.orElse(-1);
    model = name.endsWith(suffix) ? name.substring(0, name.length() - suffix.length()) : name;
    for (Wire item : described.get("signatures").items()) {
      Signature signature = new Signature(item);
      signatures.put(signature.key(), signature);
    }
    int index = (int) described.get("default_signature").number();
    defaultKey = index < 0 ? null : List.copyOf(signatures.keySet()).get(index);
  }

  /** Finds the signature with that key or, if the key is null, the default one. */
  @Nullable Signature signature(@Nullable String key) {
    return signatures.get(key == null ? defaultKey : key);
  }

  /** Returns the fields of the status of a model that is not watched, or that has an outage. */
  Wire status(Optional<String> outage) {
    Map<String, Object> fields =
        new HashMap<>(
            Map.of("since", described.get("since"), "backends", described.get("backends")));
    described.optionalText("fallback").ifPresent(why -> fields.put("fallback", why));
    if (outage.isPresent()) {
      fields.putAll(Map.of("is_serving", false, "problem", outage.get(), "backends", List.of()));
    } else {
      number.ifPresent(version -> fields.put("version", version));
    }
    return Wire.decode(Wire.encode(fields));
  }

  /** Says where its files are, on its host. */
  Wire origin() {
    return described.get("origin");
  }
}
