package savedmodel.gateway.internal.jni;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileDescriptor;
import java.util.List;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/**
 * Declares the JNI binding of the core, which {@code native/jni/native_methods.cc} implements. Any
 * thread may call it, and text goes as UTF-8.
 *
 * <p>A {@code ref} is the id of a model reference.
 */
public final class Native {
  // These say how a caller waits, as Manner in native/core/serving/scheduler.h does.
  public static final int BLOCKING = 0;
  public static final int PARKING = 1;
  public static final int ASYNC = 2;

  private Native() {}

  /** Starts Python if need be, and returns the host: a Function from byte[] to byte[]. */
  public static native Object connect(
      byte[] embedLibrary, byte[] libpython, byte[] executable, byte[][] path, byte[] jpypeJar);

  /**
   * Throws unless the model has a signature with that key or, if the key is null, a default one.
   * While a watched model has no version, it waits for one.
   */
  public static native void requireSignature(long ref, byte @Nullable [] key);

  /** Numbers a selector, which {@code native/core/serving/selector.h} describes. */
  public static native int select(
      long ref,
      boolean isByGraphNames,
      byte @Nullable [] key,
      byte[][] inputs,
      byte[][] fetches,
      byte[][] targets);

  /**
   * Describes a selector for {@code Layout}. Unless it waits, it is null if there is no version.
   */
  public static native Object @Nullable [] layout(long ref, int selector, boolean waits);

  /**
   * Makes a call. The arguments are laid out as {@code Packet} describes, {@code into} comes from
   * {@code Destinations}, and the options are serialized RunOptions. A blocking call fills {@code
   * trace} with the two fields of {@code native/core/session/trace.h}.
   *
   * <p>If the known version has answered on this thread, it returns the results in an {@code
   * Object[]}. Otherwise it returns a ticket in a {@code long[]}.
   */
  public static native Object call(
      long ref,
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

  /** Describes the version that has answered a call, or returns null if it is the known one. */
  public static native Object @Nullable [] layoutOfTicket(long ticket);

  /** Has {@link #nextEnded} return the ticket once its call has ended. */
  static native void announce(long ticket);

  /** Waits for such a ticket. It may return zero after a long wait. */
  static native long nextEnded();

  /** Ends a call at once, unless it has ended. */
  public static native void cancel(long ticket);

  /** Returns the results of a call that has ended, or throws its error. It is called once. */
  public static native Object[] collect(long ticket, Object @Nullable [] into);

  /** Reads a signature's counters, as {@code native/core/scheduling/meter.h} lays them out. */
  public static native long[] metrics(long ref, byte[] key);

  /** Counts a watched model's swaps. It throws if the reference is closed. */
  public static native int serial(long ref);

  /** Returns what Python last said of a watched model's status, or else of its version. */
  public static native byte[] report(long ref, boolean wantsStatus);

  /** Says why the model has left its tuning since it was loaded, or returns no bytes. */
  public static native byte[] lostTuning(long ref);

  /** Returns the address by which Python finds {@link #callBack}. */
  public static native long callbackAddress();

  /**
   * Gives the descriptor of standard output another number, and sends what is written to the old
   * number to standard error. No library can then print into the stream. It widens the pipes too.
   */
  public static native void reserveOutput(FileDescriptor output);

  /** Closes a reference, and waits for the calls in flight. */
  public static native void close(long ref);

  /** Closes a reference without waiting. */
  public static native void release(long ref);

  /** Counts the live models, TensorFlow handles and bytes. */
  public static native long[] stats();

  /** The binding calls this to throw an error of the core. */
  static void fail(int code, byte[] message) {
    StatusCode[] codes = StatusCode.values();
    throw new GatewayException(
        code < codes.length ? codes[code] : StatusCode.UNKNOWN, new String(message, UTF_8));
  }

  /** The binding calls this while it waits. */
  static boolean isInterrupted() {
    return Thread.currentThread().isInterrupted();
  }

  /** Python calls this, through {@code native/python/java.cc}. */
  static byte @Nullable [] callBack(long id, byte[] request) {
    return Callbacks.route(id, request);
  }

  public static byte[][] utf8(List<String> names) {
    byte[][] encoded = new byte[names.size()][];
    for (int i = 0; i < encoded.length; i++) {
      encoded[i] = String.valueOf(names.get(i)).getBytes(UTF_8);
    }
    return encoded;
  }
}
