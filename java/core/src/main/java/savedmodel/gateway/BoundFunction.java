package savedmodel.gateway;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Calls one signature of one version, with a caller's inputs put in the order of its route. It is
 * thread-safe.
 */
final class BoundFunction {
  final Signature signature;
  final Route route;
  private final String[] inputNames;
  private final Map<List<String>, Route> respelled = new ConcurrentHashMap<>();

  BoundFunction(Signature signature, Route route) {
    this.signature = signature;
    this.route = route;
    this.inputNames = signature.inputs().keySet().toArray(new String[0]);
  }

  Result call(
      Map<String, ?> inputs, @Nullable Map<String, ?> into, long timeoutMillis, long waitedNanos) {
    Object[] places = into == null ? null : Destinations.of(into, signature, route);
    return prepare(inputs).run(places, timeoutMillis, waitedNanos, null);
  }

  Call prepare(Map<String, ?> inputs) {
    Object[] values = new Object[inputNames.length];
    int given = 0;
    for (int i = 0; i < values.length; i++) {
      values[i] = inputs.get(inputNames[i]);
      if (values[i] != null || inputs.containsKey(inputNames[i])) {
        given++;
      } else {
        values[i] = Route.ABSENT;
      }
    }
    if (given == inputs.size()) {
      return new Call(route, values);
    }
    // The other names are the parts of a ragged or sparse input, or else the core refuses them.
    List<String> names = new ArrayList<>(inputs.keySet());
    return new Call(
        respelled.computeIfAbsent(names, route::respelled),
        names.stream().map(inputs::get).toArray());
  }
}
