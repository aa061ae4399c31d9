package savedmodel.gateway.internal.host;

import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.jni.Native;

/**
 * Keeps a model loaded for Java, and is the only way to it. The reference ends when it is closed,
 * or else once nothing can reach it: neither the bundle, nor a function or runner that came from
 * it. It is thread-safe. {@link Native} describes the methods that have no comment here.
 */
public interface ModelRef {
  /** Loads a model again, after the process that had it has ended. */
  interface Reload {
    /** Returns the id of the new reference. */
    long on(Host host);
  }

  /** Describes the names that calls use, as {@code native/core/serving/selector.h} does. */
  final class Selector {
    public final boolean isByGraphNames;
    public final byte @Nullable [] key;
    public final byte[][] inputs;
    public final byte[][] fetches;
    public final byte[][] targets;

    public Selector(
        boolean isByGraphNames,
        byte @Nullable [] key,
        byte[][] inputs,
        byte[][] fetches,
        byte[][] targets) {
      this.isByGraphNames = isByGraphNames;
      this.key = key;
      this.inputs = inputs;
      this.fetches = fetches;
      this.targets = targets;
    }
  }

  /** Sends its host a request, with the fields that are made for that host and the field "ref". */
  Wire request(String name, Function<Host, Map<String, ?>> fields);

  /** Says whether the core can read and write this JVM's buffers and arrays. */
  boolean sharesMemory();

  /** Says why it has no host just now, if that is so. */
  Optional<String> outage();

  /**
   * Waits, if the model is being loaded in a new process. Each call begins with this.
   *
   * @param timeoutMillis zero for none
   * @return what is left of it
   */
  long awaitHost(long timeoutMillis, boolean mayWait);

  void requireSignature(byte @Nullable [] key);

  int select(Selector selector);

  Object @Nullable [] layout(int selector, boolean waits);

  /** Returns the results in an {@code Object[]}, or else a {@link Job}. */
  Object call(
      int selector,
      long knownVersion,
      long[] header,
      int headerLength,
      Object[] data,
      Object @Nullable [] into,
      long timeoutMillis,
      byte @Nullable [] options,
      int manner,
      Object @Nullable [] trace);

  long[] metrics(byte[] key);

  int serial();

  /** Returns the serial, or one that a swap has only just outdated, if that is quicker. */
  int recentSerial();

  byte[] report(boolean wantsStatus);

  byte[] lostTuning();

  /** Waits for the calls in flight. Closing again does nothing. */
  void close();

  /** Ends the watch of a closed reference, and frees a version that is being loaded. */
  void unwatch();
}
