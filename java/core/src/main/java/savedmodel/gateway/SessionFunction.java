package savedmodel.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.jfr.Recorder;

/**
 * Calls one signature of a model. Any number of threads may use it at once. It keeps its model
 * loaded until the model is closed, and that of a watched model follows it from version to version.
 */
public final class SessionFunction {
  final Versions versions;
  final @Nullable String key;
  final long timeoutMillis;
  private final Map<List<String>, Route> routes;
  private volatile @Nullable Route lastRoute;

  /** Stands for the signature with that key or, if the key is null, for the default one. */
  SessionFunction(Versions versions, @Nullable String key) {
    this(versions, key, 0, new ConcurrentHashMap<>());
  }

  private SessionFunction(
      Versions versions,
      @Nullable String key,
      long timeoutMillis,
      Map<List<String>, Route> routes) {
    this.versions = versions;
    this.key = key;
    this.timeoutMillis = timeoutMillis;
    this.routes = routes;
  }

  /** Finds the route for these input names, which mostly are those of the last call. */
  Route route(Map<String, ?> inputs) {
    Route route = lastRoute;
    if (route != null
        && route.inputs.size() == inputs.size()
        && inputs.keySet().containsAll(route.inputs)) {
      return route;
    }
    return route(new ArrayList<>(inputs.keySet()));
  }

  private Route route(List<String> names) {
    Route route = routes.get(names);
    if (route == null) {
      route = new Route(versions, key, names);
      routes.put(names, route);
    }
    lastRoute = route;
    return route;
  }

  static @Nullable Object[] values(Route route, Map<String, ?> inputs) {
    @Nullable Object[] values = new Object[route.inputs.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = inputs.get(route.inputs.get(i));
    }
    return values;
  }

  private Result run(
      Map<String, ?> inputs, @Nullable Map<String, ?> into, Object @Nullable [] trace) {
    Recorder.Timing timing = Recorder.beginCall();
    try {
      long left = versions.ref.awaitHost(timeoutMillis, true);
      Route route = route(inputs);
      Result result = route.call(values(route, inputs), into, left, null, trace);
      versions.record(timing, key, null);
      return result;
    } catch (GatewayException e) {
      versions.record(timing, key, e);
      throw e;
    }
  }

  /** {@return what it takes and gives, in the version that is served now} */
  public Signature signature() {
    return versions.signature(key);
  }

  /**
   * Works out from the graph whether rows may be joined into one call. It reads the model's folder
   * again each time, so keep the result.
   *
   * @param outputs the outputs that matter, or none for all
   * @return the verdict on the version that is served now
   */
  public RowIndependence rowIndependence(String... outputs) {
    versions.ref.serial(); // refuses if the model is closed
    return versions.rowIndependence(signature(), List.of(outputs));
  }

  /**
   * Limits the time of calls, with the time that they wait. An interrupt ends such a call too. This
   * function is not changed.
   *
   * @param timeout longer than zero
   * @return the same function, whose calls fail with {@code DEADLINE_EXCEEDED} after that time
   */
  public SessionFunction withTimeout(Duration timeout) {
    return new SessionFunction(versions, key, Route.millis(timeout), routes);
  }

  /**
   * Calls the signature. An input is a {@link Tensor}, or plain data: arrays and lists to any
   * depth, boxed numbers and booleans, {@code String}, or {@code byte[]} for a binary string.
   * Numbers are converted to the input's type if it can hold them.
   *
   * @param inputs the values by name, without those that are to have their default
   * @return the outputs
   * @throws GatewayException if an input does not fit, the graph fails or the model is closed
   */
  public Result call(Map<String, ?> inputs) {
    return run(inputs, null, null);
  }

  /**
   * Calls the signature, and writes outputs to the caller's memory, which the result's tensors then
   * refer to. A wrong size is found only after the model has run.
   *
   * @param inputs the values by name, as {@link #call(Map)} takes them
   * @param into a place for some outputs by name: an array of the output's type and size, or a
   *     direct buffer with room for it from its position on
   * @return all the outputs
   */
  public Result call(Map<String, ?> inputs, Map<String, ?> into) {
    return run(inputs, Objects.requireNonNull(into, "into"), null);
  }

  /**
   * Runs any number of rows as several calls, one after another, and joins their outputs. That
   * bounds the model's memory, and lets other callers in between. The rows must be {@linkplain
   * #rowIndependence independent}. A timeout applies to each call.
   *
   * <p>One version answers all the rows. If a watch swaps the version meanwhile, the calls start
   * again.
   *
   * @param inputs a list for each input, with one item for each row
   * @param batchSize the most rows in one call
   * @return the outputs, with one row for each row of the inputs
   * @throws GatewayException if a call fails or an output cannot be joined; with {@code ABORTED}
   *     after three swaps, or after one if the signature writes state
   */
  public Result callInBatches(Map<String, ? extends List<?>> inputs, int batchSize) {
    return new Batches(this, inputs, batchSize).run();
  }

  /**
   * Begins a call, and returns at once. The inputs may then be reused. Cancelling the future, or
   * completing it, gives the call up. Callbacks run on daemon threads that run no model, so they
   * may block.
   *
   * @param inputs the values by name, as {@link #call(Map)} takes them
   * @return the outputs, or a {@link GatewayException}, which is never thrown from here
   */
  public CompletableFuture<Result> callAsync(Map<String, ?> inputs) {
    return callAsync(inputs, Function.identity());
  }

  <T> CompletableFuture<T> callAsync(Map<String, ?> inputs, Function<Result, T> make) {
    Pending<T> future = new Pending<>(this, make);
    try {
      future.begin(inputs);
    } catch (GatewayException e) {
      future.fail(e);
    }
    return future;
  }

  /**
   * Makes one real call, unbatched, and times each of its stages and ops. That slows it down.
   *
   * @param inputs the values by name, as {@link #call(Map)} takes them
   * @return the trace, which has the outputs too
   */
  public Trace trace(Map<String, ?> inputs) {
    String name = versions.latest().name;
    Signature signature = versions.known().signature(key);
    String title =
        "Signature \"" + (signature == null ? key : signature.key()) + "\" of \"" + name + "\"";
    return new Trace(title, trace -> run(inputs, null, trace));
  }

  /** Does now what would otherwise slow the first call down. */
  void rehearse() {
    Signature signature = versions.known().signature(key);
    if (signature != null && versions.rollout == null) {
      route(new ArrayList<>(signature.inputs().keySet())).layout();
    }
    Destinations.filled(null, Result.of(Map.of()));
    Recorder.beginCall();
  }

  /** {@return a reading of its calls so far, from both languages and over all versions} */
  public Metrics metrics() {
    Version latest = versions.latest();
    // The counters outlast a version that has the signature.
    String found = key != null ? key : signature().key();
    return new Metrics(versions.ref.metrics(found.getBytes(UTF_8)), latest.number);
  }

  @Override
  public String toString() {
    return signature().toString();
  }
}
