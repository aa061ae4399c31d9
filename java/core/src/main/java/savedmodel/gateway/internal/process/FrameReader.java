package savedmodel.gateway.internal.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.values.Primitives;

/** Reads frames, and gives out none that is not whole. One thread may read at a time. */
final class FrameReader {
  private static final Frame.Kind[] KINDS = Frame.Kind.values();
  private static final int DEEPEST = 8;
  private static final int MOST_QUOTED = 200;

  private final InputStream in;
  private final ByteBuffer buffer =
      ByteBuffer.allocate(Frame.BUFFER_BYTES).order(ByteOrder.LITTLE_ENDIAN).limit(0);
  private @Nullable OutOfMemoryError full;
  private long bytes;

  /**
   * The frame begins there in the buffer, for as long as the buffer has all that was read of it.
   */
  private int start = -1;

  /**
   * This grows with each frame, and with each buffer's worth of a long one. It is odd inside a
   * frame. Heartbeats that are taken for the rest of a cut frame are too small to move it.
   */
  private volatile long progress;

  /** Says that the other side has written something which is no frame. */
  static final class Garbled extends IOException {
    private static final long serialVersionUID = 1;

    Garbled(String what) {
      super(what);
    }
  }

  FrameReader(InputStream in) {
    this.in = in;
  }

  long progress() {
    return progress;
  }

  /**
   * Returns the next frame, or null at the end of the stream. If the heap has no room for its
   * arrays, its value is that error. A small frame waits for room for the rest.
   */
  @SuppressWarnings("NonAtomicVolatileUpdate")
  @Nullable Frame read() throws IOException {
    start = -1;
    if (!buffer.hasRemaining() && !fill()) {
      return null;
    }
    start = buffer.position();
    for (progress++; ; progress += 2) {
      try {
        Frame frame = frame();
        progress++;
        return frame;
      } catch (OutOfMemoryError e) {
        if (start < 0) {
          throw e;
        }
        buffer.position(start);
        Daemons.awaitRoom();
      }
    }
  }

  private Frame frame() throws IOException {
    if (buffer.get(buffer.position()) != (byte) Frame.MARK) {
      throw stray();
    }
    if (need(Integer.BYTES + 1 + Long.BYTES).getInt() != Frame.MARK) {
      throw damaged();
    }
    int kind = Byte.toUnsignedInt(buffer.get());
    long id = buffer.getLong();
    full = null;
    bytes = 0;
    Object value = value(0);
    if (kind >= KINDS.length || need(Integer.BYTES).getInt() != Frame.MARK) {
      throw damaged();
    }
    return new Frame(KINDS[kind], id, full == null ? value : full);
  }

  private Garbled stray() {
    String text =
        new String(
            buffer.array(), buffer.position(), Math.min(buffer.remaining(), MOST_QUOTED), UTF_8);
    return stray(text.split("\0", 2)[0]);
  }

  static Garbled stray(String text) {
    return new Garbled(
        "wrote \""
            + text.strip().replaceAll("\\p{Cntrl}+", " ")
            + "\" to its standard output, which must carry only the gateway's messages. Send that"
            + " text to standard error, and give the command no terminal");
  }

  private static Garbled damaged() {
    return new Garbled(
        "sent a message that is truncated or damaged. The command must pass its standard input and"
            + " output on unchanged, and add nothing to them");
  }

  @SuppressWarnings("NonAtomicVolatileUpdate")
  private boolean fill() throws IOException {
    boolean keeps = start >= 0 && buffer.limit() - start < buffer.capacity() / 2;
    int done = keeps ? buffer.position() - start : 0;
    start = keeps ? 0 : -1;
    buffer.position(buffer.position() - done).compact();
    int count = in.read(buffer.array(), buffer.position(), buffer.remaining());
    buffer.position(buffer.position() + Math.max(count, 0)).flip().position(done);
    bytes += count;
    if (bytes > Frame.BUFFER_BYTES) {
      bytes = 0;
      progress += 2;
    }
    return count >= 0;
  }

  private ByteBuffer need(int count) throws IOException {
    while (buffer.remaining() < count) {
      if (!fill()) {
        throw new EOFException("truncated");
      }
    }
    return buffer;
  }

  private int count() throws IOException {
    int count = need(Integer.BYTES).getInt();
    if (count < 0) {
      throw damaged();
    }
    return count;
  }

  private @Nullable Object value(int depth) throws IOException {
    byte tag = need(1).get();
    if (tag < Frame.ITEMS || tag >= Frame.ELEMENTS.size() || depth > DEEPEST) {
      throw damaged();
    }
    return switch (tag) {
      case Frame.NULL -> null;
      case Frame.NUMBER -> need(Long.BYTES).getLong();
      case Frame.TEXT -> value(depth + 1) instanceof byte[] text ? new String(text, UTF_8) : null;
      case Frame.ITEMS -> {
        List<@Nullable Object> items = new ArrayList<>();
        for (int left = count(); left > 0; left--) {
          items.add(value(depth + 1));
        }
        yield items.toArray();
      }
      default -> elements(tag, count());
    };
  }

  private @Nullable Object elements(int tag, int length) throws IOException {
    Object array = null;
    try {
      array = Array.newInstance(Frame.ELEMENTS.get(tag), length);
    } catch (OutOfMemoryError e) {
      full = e;
    }
    int size = Frame.elementBytes(tag);
    for (int done = 0; done < length; ) {
      int count = Math.min(length - done, need(size).remaining() / size);
      if (array != null) {
        Primitives.get(buffer, array, done, count);
      }
      buffer.position(buffer.position() + count * size);
      done += count;
    }
    return array;
  }
}
