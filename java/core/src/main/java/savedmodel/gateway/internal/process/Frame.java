package savedmodel.gateway.internal.process;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Is one message. On the wire it is a mark, its kind, its id, its value and the mark again, all
 * little-endian. A value is a tag and then:
 *
 * <ul>
 *   <li>nothing, for null; eight bytes, for a Long;
 *   <li>a count and the elements, for a primitive array, an Object[] or a String's UTF-8.
 * </ul>
 *
 * Both sides must be of one build, which {@link Server#GREETING} shows before the first frame.
 */
record Frame(Kind kind, long id, @Nullable Object value) {
  /** Its bytes are no text, so that nothing which is printed can pass for it. */
  static final int MARK = 0xFF_C1_F5_00;

  static final int BUFFER_BYTES = 1 << 16;

  static final byte NULL = -1;
  static final byte NUMBER = -2;
  static final byte TEXT = -3;
  static final byte ITEMS = -4;

  /** The tag of a primitive array is its place here. */
  static final List<Class<?>> ELEMENTS =
      List.of(
          byte.class, boolean.class, short.class, int.class, float.class, long.class, double.class);

  private static final int[] ELEMENT_BYTES = {1, 1, 2, 4, 4, 8, 8};

  enum Kind {
    REQUEST,
    /** This is a request from a thread that has been interrupted already. */
    INTERRUPTED_REQUEST,
    /** The thread that waits for the request with this id has been interrupted. */
    INTERRUPT,
    REPLY,
    /** Its value has the code, the reason and the message of an error. */
    FAILURE,
    /** The far side is alive. */
    HEARTBEAT
  }

  static int elementBytes(int tag) {
    return ELEMENT_BYTES[tag];
  }
}
