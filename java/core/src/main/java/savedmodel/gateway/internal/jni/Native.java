package savedmodel.gateway.internal.jni;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.System.Logger.Level;
import java.util.List;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/**
 * Declares the JNI binding of the core, which {@code native/jni/native_methods.cc} implements. Any
 * thread may call it, and text goes as UTF-8.
 *
 * <p>A {@code hold} is the id of a {@link Hold}. A {@code version} is the id of the watched model's
 * version whose routes the caller knows, and zero for any other model. A method that takes one
 * throws {@link Superseded} if that version has been retired.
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

  // These three return a route's id, its number of inputs, and the dtype of each input and output.

  /** Finds the route of a signature or, if the key is null, of the default one. */
  public static native long[] signature(long hold, long version, byte @Nullable [] key);

  /** Makes a route that takes a signature's inputs under these names, and in this order. */
  public static native long[] respell(long hold, long version, int signature, byte[][] names);

  /** Makes a route from names in the graph or in its signatures. */
  public static native long[] byNames(
      long hold, long version, byte[][] feeds, byte[][] fetches, byte[][] targets);

  /**
   * Runs a route. The arguments are laid out as {@code Packet} describes, {@code into} comes from
   * {@code Destinations}, and the options are serialized RunOptions. It returns the results, laid
   * out likewise in an {@code Object[]}, or else a ticket in a {@code long[]}. A blocking call
   * fills {@code trace} with the two fields of {@code native/core/engine/trace.h}.
   */
  public static native Object call(
      long hold,
      long version,
      int route,
      long[] header,
      int headerLength,
      Object[] data,
      Object @Nullable [] into,
      long timeoutMillis,
      long waitedNanos,
      byte @Nullable [] options,
      int manner,
      Object @Nullable [] trace);

  /**
   * Returns zero unless a watched model is between versions. Else it returns the ticket of a call's
   * wait, which ends by throwing {@link Superseded} once there is a version.
   */
  public static native long sitOutGap(
      long hold,
      byte @Nullable [] key,
      long timeoutMillis,
      long waitedNanos,
      byte @Nullable [] options,
      int manner);

  /** Has {@link #nextEnded} return the ticket once its call has ended. */
  static native void announce(long ticket);

  /** Waits for such a ticket. It may return zero after a long wait. */
  static native long nextEnded();

  /** Ends a call at once, unless it has ended. */
  public static native void cancel(long ticket);

  /** Returns the results of a call that has ended, or throws its error. It is called once. */
  public static native Object[] collect(long ticket, Object @Nullable [] into);

  /** Reads a signature's counters, as {@code native/core/scheduling/meter.h} lays them out. */
  public static native long[] metrics(long hold, byte[] key);

  /** Describes a watched model's version, or returns null if it is still the known one. */
  public static native byte @Nullable [] newerVersion(long hold, long known);

  // These three read a watch's bulletin, as native/core/serving/bulletin.h describes.

  /** Returns nothing for a model that is not watched. */
  public static native byte[] status(long hold);

  public static native long countEvents(long hold);

  public static native byte[] event(long hold, long number);

  /** Ends a hold, and waits for the calls in flight. */
  static native void close(long hold);

  /** Ends a hold without waiting. */
  static native void release(long hold);

  /** Counts the live models, TensorFlow handles and bytes. */
  public static native long[] stats();

  /** The binding calls this to throw an error of the core. */
  static void fail(int code, byte[] message) {
    throw code == Superseded.CODE ? new Superseded() : failure(code, new String(message, UTF_8));
  }

  /** The binding calls this while it waits. */
  static boolean isInterrupted() {
    return Thread.currentThread().isInterrupted();
  }

  /** The binding in a runtime jar of 0.1.0 calls this to log a warning of its core. */
  static void warn(byte[] message) {
    System.getLogger("savedmodel.gateway").log(Level.WARNING, new String(message, UTF_8));
  }

  /** Makes the exception for a status code that is numbered as TensorFlow's are. */
  public static GatewayException failure(int code, String message) {
    StatusCode[] codes = StatusCode.values();
    return new GatewayException(code < codes.length ? codes[code] : StatusCode.UNKNOWN, message);
  }

  public static byte[][] utf8(List<String> names) {
    byte[][] encoded = new byte[names.size()][];
    for (int i = 0; i < encoded.length; i++) {
      encoded[i] = String.valueOf(names.get(i)).getBytes(UTF_8);
    }
    return encoded;
  }
}
