package savedmodel.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.ref.Reference;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Job;
import savedmodel.gateway.internal.host.ModelRef.Selector;
import savedmodel.gateway.internal.jni.Native;
import savedmodel.gateway.internal.jni.Threads;

/**
 * Makes calls with one set of input and output names, on whichever version the core serves. It is
 * thread-safe.
 */
final class Route {
  private static final Duration LONGEST_TIMEOUT = Duration.ofSeconds(1_000_000_000);

  /** The layout is null if the model had no version after that many swaps. */
  private record Known(int serial, @Nullable Layout layout) {}

  final List<String> inputs;
  private final Versions versions;
  private final @Nullable String key;
  private final boolean isByGraphNames;
  private final int selector;
  private volatile Known known = new Known(0, null);

  /** Stands for the signature with that key or, if the key is null, for the default one. */
  Route(Versions versions, @Nullable String key, List<String> inputs) {
    this.versions = versions;
    this.key = key;
    this.inputs = inputs;
    isByGraphNames = false;
    byte[] name = key == null ? null : key.getBytes(UTF_8);
    byte[][] none = {};
    selector = versions.ref.select(new Selector(false, name, Native.utf8(inputs), none, none));
  }

  Route(Versions versions, List<String> feeds, List<String> fetches, List<String> targets) {
    this.versions = versions;
    this.key = null;
    this.inputs = feeds;
    isByGraphNames = true;
    selector =
        versions.ref.select(
            new Selector(
                true, null, Native.utf8(feeds), Native.utf8(fetches), Native.utf8(targets)));
  }

  /** Describes the current version. While there is none, only a run by graph names waits. */
  @Nullable Layout layout() {
    Known last = known;
    int serial = versions.rollout == null ? 0 : versions.ref.recentSerial();
    if (last.layout == null || last.serial != serial) {
      versions.latest();
      Object[] described = versions.ref.layout(selector, isByGraphNames);
      known = last = new Known(serial, described == null ? null : new Layout(described));
    }
    return last.layout;
  }

  /** The types only tell whether a {@code byte[]} is numbers or a binary string. */
  private Packet pack(@Nullable Layout layout, @Nullable Object[] values) {
    Packet packet = new Packet(values.length, versions.ref.sharesMemory());
    for (int i = 0; i < values.length; i++) {
      Flattener.write(packet, values[i], layout == null ? lastType(i) : layout.argumentType(i));
    }
    return packet;
  }

  private DataType lastType(int index) {
    Signature signature = versions.known().signature(key);
    TensorSpec spec = signature == null ? null : signature.inputs().get(inputs.get(index));
    return spec == null ? DataType.OTHER : spec.dataType();
  }

  /**
   * Waits for the result. Only this thread ever writes to {@code into}. With {@code trace}, which
   * the core fills, it blocks even a virtual thread.
   */
  Result call(
      @Nullable Object[] values,
      @Nullable Map<String, ?> into,
      long timeoutMillis,
      byte @Nullable [] options,
      Object @Nullable [] trace) {
    Layout layout = layout();
    Object[] places = into == null || layout == null ? null : Destinations.of(into, layout);
    int manner = trace == null && Threads.isVirtual() ? Native.PARKING : Native.BLOCKING;
    Packet packet = pack(layout, values);
    try {
      Object reply =
          packet.send(
              versions.ref, selector, layout, places, timeoutMillis, options, manner, trace);
      if (reply instanceof Job job) {
        if (manner == Native.PARKING) {
          job.park();
        }
        return collect(job, layout, into);
      }
      return read((Object[]) reply, layout, places);
    } finally {
      Reference.reachabilityFence(packet); // an output may lie in an input's buffer
      Reference.reachabilityFence(this);
    }
  }

  /** Hands a call over. */
  Job begin(@Nullable Layout layout, @Nullable Object[] values, long timeoutMillis) {
    Packet packet = pack(layout, values);
    try {
      return (Job)
          packet.send(
              versions.ref, selector, layout, null, timeoutMillis, null, Native.ASYNC, null);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Takes the result of a call that has ended, and that was begun with that layout. */
  Result collect(Job job, @Nullable Layout expected, @Nullable Map<String, ?> into) {
    Layout layout;
    Object[] places;
    try {
      Object[] other = job.layout();
      layout = other == null ? expected : new Layout(other);
      if (other != null && versions.rollout == null) {
        known = new Known(0, layout); // the model has been loaded again, in a new process
      }
      places = into == null || layout == null ? null : Destinations.of(into, layout);
    } catch (RuntimeException | Error e) {
      job.discard();
      throw e;
    }
    return read(job.collect(places), layout, places); // it throws if no version has answered
  }

  private Result read(Object[] reply, @Nullable Layout layout, Object @Nullable [] places) {
    Result result = Objects.requireNonNull(layout).read(reply);
    boolean copies = places != null && !versions.ref.sharesMemory();
    return Destinations.filled(
        places, copies ? Destinations.copied(Objects.requireNonNull(places), result) : result);
  }

  /** Converts a timeout to milliseconds. It rounds up, since zero means none. */
  static long millis(Duration timeout) {
    if (timeout.isZero() || timeout.isNegative()) {
      throw GatewayException.invalid("A timeout must be longer than zero.");
    }
    return (timeout.compareTo(LONGEST_TIMEOUT) > 0 ? LONGEST_TIMEOUT : timeout)
        .plusNanos(999_999)
        .toMillis();
  }
}
