package savedmodel.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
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

  /** These are sorted by key. */
  final Map<String, BoundFunction> functions = new LinkedHashMap<>();

  /** Python needs this back to save the version. */
  private final Wire origin;

  private final @Nullable BoundFunction defaultFunction;
  private final Map<List<List<String>>, Route> named = new ConcurrentHashMap<>();

  /** Reads what {@code _version} in {@code gateway/_java/describe.py} wrote. */
  Version(Hold hold, Wire described) {
    this.hold = hold;
    id = described.get("id").number();
    name = described.get("name").text();
    origin = described.get("origin");
    number =
        described.has("number")
            ? OptionalLong.of(described.get("number").number())
            : OptionalLong.empty();
    List<BoundFunction> inOrder = new ArrayList<>();
    for (Wire item : described.get("signatures").items()) {
      Signature signature = new Signature(item);
      long[] resolved = Native.signature(hold.id, id, signature.key().getBytes(UTF_8));
      Route route = new Route(this, resolved, List.copyOf(signature.outputs().keySet()));
      inOrder.add(new BoundFunction(signature, route));
      functions.put(signature.key(), inOrder.get(inOrder.size() - 1));
    }
    int index = (int) described.get("default_signature").number();
    defaultFunction = index < 0 ? null : inOrder.get(index);
  }

  /** Returns the signature with that key or, if the key is null, the default one. */
  BoundFunction function(@Nullable String key) {
    BoundFunction found = key == null ? defaultFunction : functions.get(key);
    if (found == null) {
      // The core words the error, for both languages.
      Native.signature(hold.id, id, key == null ? null : key.getBytes(UTF_8));
      throw new AssertionError("The core has a signature that Java lacks");
    }
    return found;
  }

  Wire save(byte[] folder) {
    String holdId = Long.toUnsignedString(hold.id);
    String versionId = Long.toUnsignedString(id);
    Wire reply =
        Host.request(
            "save",
            Map.of("hold", holdId, "version", versionId, "origin", origin, "folder", folder));
    if (reply.has("superseded")) {
      throw new Superseded();
    }
    return reply;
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
