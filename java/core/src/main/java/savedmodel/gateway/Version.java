package savedmodel.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.jni.Hold;
import savedmodel.gateway.internal.jni.Native;
import savedmodel.gateway.internal.jni.Superseded;

/**
 * Stands for one loaded graph, and remembers the routes through it. A watched model goes through
 * many versions, and any other has one. It is thread-safe. Whatever asks the core may throw {@link
 * Superseded}, so it is used through {@link Versions#run}.
 */
final class Version {
  final Hold hold;

  /** Calls name the version to the core by this. It is zero unless the model is watched. */
  final long id;

  final String name;
  final OptionalLong number;

  /** This is its name without its number. */
  final String model;

  /** These are sorted by key. */
  final Map<String, Signature> signatures = new LinkedHashMap<>();

  final @Nullable String defaultKey;

  private final Wire described;
  private final Map<String, BoundFunction> functions = new ConcurrentHashMap<>();
  private final Map<List<List<String>>, Route> named = new ConcurrentHashMap<>();

  /** Reads what {@code of_version} in {@code gateway/_java/describe.py} wrote. */
  Version(Hold hold, Wire described) {
    this.hold = hold;
    this.described = described;
    id = described.get("id").number();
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
    // A watched model's version may be gone already, and must still be able to describe itself.
    if (id == 0 && defaultKey != null) {
      function(defaultKey);
    }
  }

  /** Describes the signature with that key or, if the key is null, the default one. */
  Signature signature(@Nullable String key) {
    Signature found = signatures.get(key == null ? defaultKey : key);
    if (found == null) {
      // The core words the error, for both languages.
      Native.signature(hold.id, id, key == null ? null : key.getBytes(UTF_8));
      throw new AssertionError("The core has a signature that Java lacks");
    }
    return found;
  }

  BoundFunction function(@Nullable String key) {
    Signature signature = signature(key);
    BoundFunction function = functions.get(signature.key());
    if (function == null) {
      long[] resolved = Native.signature(hold.id, id, signature.key().getBytes(UTF_8));
      Route route = new Route(this, resolved, List.copyOf(signature.outputs().keySet()));
      function = new BoundFunction(signature, route);
      functions.put(signature.key(), function);
    }
    return function;
  }

  /** Returns the status of a model that is not watched. */
  ModelStatus status() {
    Native.status(hold.id); // refuses if the model is closed
    Map<String, Object> fields = new HashMap<>(Map.of("since", described.get("since")));
    number.ifPresent(version -> fields.put("version", version));
    return new ModelStatus(Wire.decode(Wire.encode(fields)));
  }

  Wire save(byte[] folder, boolean isPartial) {
    Map<String, Object> request = new HashMap<>();
    request.put("hold", Long.toUnsignedString(hold.id));
    request.put("version", Long.toUnsignedString(id));
    request.put("origin", described.get("origin"));
    request.put("folder", folder);
    if (isPartial) {
      request.put("partial", true);
    }
    Wire reply = Host.request("save", request);
    if (reply.has("superseded")) {
      throw new Superseded();
    }
    return reply;
  }

  RowIndependence rowIndependence(@Nullable String key, List<String> outputs) {
    Signature signature = signature(key);
    Native.status(hold.id); // refuses if the model is closed
    if (!signature.outputs().keySet().containsAll(outputs)) {
      throw GatewayException.invalid(
          "Signature \"%s\" has the outputs %s, and not all of %s."
              .formatted(signature.key(), signature.outputs().keySet(), outputs));
    }
    if (!described.has("judges_rows")) {
      return new RowIndependence(
          RowIndependence.Verdict.NOT_SHOWN,
          "the runtime jar is too old to tell, so pack it again");
    }
    Wire reply =
        Host.request(
            "rows",
            Map.of("origin", described.get("origin"), "key", signature.key(), "outputs", outputs));
    return new RowIndependence(
        RowIndependence.Verdict.valueOf(reply.get("verdict").text()), reply.get("reason").text());
  }

  Route byNames(List<String> feeds, List<String> fetches, List<String> targets) {
    Route route = named.get(List.of(feeds, fetches, targets));
    if (route == null) {
      long[] described =
          Native.byNames(
              hold.id, id, Native.utf8(feeds), Native.utf8(fetches), Native.utf8(targets));
      route = new Route(this, described, List.copyOf(fetches));
      named.put(List.of(List.copyOf(feeds), List.copyOf(fetches), List.copyOf(targets)), route);
    }
    return route;
  }
}
