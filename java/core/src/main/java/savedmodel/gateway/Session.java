package savedmodel.gateway;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.jfr.Recorder;

/**
 * Runs a model by the names in its graph. Any number of threads may use it at once, and it is
 * closed with its model.
 */
public final class Session {
  /** The flight recorder gets this in place of a signature's key. */
  private static final String NO_KEY = "";

  private final Versions versions;
  private final Map<List<List<String>>, Route> routes = new ConcurrentHashMap<>();

  Session(Versions versions) {
    this.versions = versions;
  }

  /** {@return a new runner, with nothing fed or fetched} */
  public Runner runner() {
    return new Runner();
  }

  /**
   * Collects the feeds and fetches of a run, on one thread. A name is a tensor of the graph, such
   * as "x:0", or else a signature's key for it. TensorFlow builds an executor for each new set of
   * names, and keeps it for as long as the model.
   */
  public final class Runner {
    private final List<String> feeds = new ArrayList<>();
    private final List<Object> values = new ArrayList<>();
    private final List<String> fetches = new ArrayList<>();
    private final List<String> targets = new ArrayList<>();
    private long timeoutMillis;
    private byte @Nullable [] options;

    private Runner() {}

    /**
     * Feeds a value. Feeding a name again replaces its value.
     *
     * @param name a tensor of the graph, or a signature's input
     * @param value what {@link SessionFunction#call(java.util.Map)} takes for an input
     * @return this runner
     */
    public Runner feed(String name, Object value) {
      int index = feeds.indexOf(name);
      if (index >= 0) {
        values.set(index, value);
      } else {
        feeds.add(name);
        values.add(value);
      }
      return this;
    }

    /**
     * Feeds a value in place of one output of a node.
     *
     * @param operation the node's name
     * @param index which of its outputs
     * @param value a tensor or plain data
     * @return this runner
     */
    public Runner feed(String operation, int index, Object value) {
      return feed(operation + ":" + index, value);
    }

    /**
     * Asks for a value.
     *
     * @param name a tensor of the graph, or a signature's output
     * @return this runner
     */
    public Runner fetch(String name) {
      fetches.add(name);
      return this;
    }

    /**
     * Asks for one output of a node, which the result names "operation:index".
     *
     * @param operation the node's name
     * @param index which of its outputs
     * @return this runner
     */
    public Runner fetch(String operation, int index) {
      return fetch(operation + ":" + index);
    }

    /**
     * Has a node run for its effect.
     *
     * @param operation the node's name
     * @return this runner
     */
    public Runner addTarget(String operation) {
      targets.add(operation);
      return this;
    }

    /**
     * Has the run fail with {@code DEADLINE_EXCEEDED} if it takes too long.
     *
     * @param timeout longer than zero
     * @return this runner
     */
    public Runner withTimeout(Duration timeout) {
      timeoutMillis = Route.millis(timeout);
      return this;
    }

    /**
     * Gives TensorFlow options for the run. It is then on TensorFlow's pool, unless {@code
     * inter_op_thread_pool} is -1. A timeout in them counts as {@link #withTimeout} does.
     *
     * @param runOptions a serialized {@code RunOptions}, or an empty array for none
     * @return this runner
     */
    public Runner withRunOptions(byte[] runOptions) {
      options = runOptions.clone();
      return this;
    }

    /**
     * Checks the names, without running anything.
     *
     * @return the type of each feed, in the order fed
     */
    public List<DataType> resolve() {
      Layout layout = Objects.requireNonNull(route().layout());
      return IntStream.range(0, feeds.size()).mapToObj(layout::argumentType).toList();
    }

    /**
     * Runs what the fetches and targets need. A runner may be run again.
     *
     * @return the fetches, in the order asked
     */
    public Result run() {
      return call(null);
    }

    /**
     * Runs as {@link #run} does, and times each stage and op. That slows it down.
     *
     * @return the trace, which has the fetches too
     */
    public Trace trace() {
      return new Trace("A run of \"" + versions.latest().name + "\"", this::call);
    }

    private Result call(Object @Nullable [] trace) {
      Recorder.Timing timing = Recorder.beginCall();
      try {
        long left = versions.ref.awaitHost(timeoutMillis, true);
        Result result = route().call(values.toArray(), null, left, options, trace);
        versions.record(timing, NO_KEY, null);
        return result;
      } catch (GatewayException e) {
        versions.record(timing, NO_KEY, e);
        throw e;
      }
    }

    private Route route() {
      Route route = routes.get(List.of(feeds, fetches, targets));
      if (route == null) {
        route = new Route(versions, new ArrayList<>(feeds), fetches, targets);
        routes.put(List.of(route.inputs, List.copyOf(fetches), List.copyOf(targets)), route);
      }
      return route;
    }
  }
}
