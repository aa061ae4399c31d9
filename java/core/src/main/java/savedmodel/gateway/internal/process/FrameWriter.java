package savedmodel.gateway.internal.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.values.Primitives;

/** Writes frames, through one small buffer whatever their size. One thread may use it at a time. */
final class FrameWriter {
  private final OutputStream out;
  private final ByteBuffer buffer =
      ByteBuffer.allocate(Frame.BUFFER_BYTES).order(ByteOrder.LITTLE_ENDIAN);

  /** After a failed write, this says that some of the frame has been sent. */
  boolean isHalfWritten;

  FrameWriter(OutputStream out) {
    this.out = out;
  }

  /** A Buffer arrives as an array, and any number or Boolean as a Long. */
  @SuppressWarnings("EnumOrdinal") // both sides are of one build
  void write(Frame.Kind kind, long id, @Nullable Object value) throws IOException {
    isHalfWritten = false;
    buffer.clear().putInt(Frame.MARK).put((byte) kind.ordinal()).putLong(id);
    value(value);
    room(Integer.BYTES).putInt(Frame.MARK);
    drain();
    out.flush();
  }

  private void drain() throws IOException {
    isHalfWritten = true;
    out.write(buffer.array(), 0, buffer.position());
    buffer.clear();
  }

  private ByteBuffer room(int bytes) throws IOException {
    if (buffer.remaining() < bytes) {
      drain();
    }
    return buffer;
  }

  private void value(@Nullable Object value) throws IOException {
    room(1 + Long.BYTES);
    if (value == null) {
      buffer.put(Frame.NULL);
    } else if (value instanceof Number number) {
      buffer.put(Frame.NUMBER).putLong(number.longValue());
    } else if (value instanceof Boolean flag) {
      buffer.put(Frame.NUMBER).putLong(flag ? 1 : 0);
    } else if (value instanceof String text) {
      buffer.put(Frame.TEXT);
      value(text.getBytes(UTF_8));
    } else if (value instanceof Object[] items) {
      buffer.put(Frame.ITEMS).putInt(items.length);
      for (Object item : items) {
        value(item);
      }
    } else if (value instanceof Buffer view) {
      elements(view, elementOf(view), view.capacity());
    } else {
      elements(value, value.getClass().componentType(), Array.getLength(value));
    }
  }

  private void elements(Object from, Class<?> element, int length) throws IOException {
    int tag = Frame.ELEMENTS.indexOf(element);
    int size = Frame.elementBytes(tag);
    buffer.put((byte) tag).putInt(length);
    for (int done = 0; done < length; ) {
      int count = Math.min(length - done, room(size).remaining() / size);
      if (from instanceof Buffer view) {
        put(view.slice(done, count));
      } else {
        Primitives.put(buffer, from, done, count);
      }
      buffer.position(buffer.position() + count * size);
      done += count;
    }
  }

  private static Class<?> elementOf(Buffer view) {
    if (view instanceof FloatBuffer) {
      return float.class;
    } else if (view instanceof LongBuffer) {
      return long.class;
    } else if (view instanceof IntBuffer) {
      return int.class;
    } else if (view instanceof DoubleBuffer) {
      return double.class;
    }
    return view instanceof ShortBuffer ? short.class : byte.class;
  }

  private void put(Buffer part) {
    if (part instanceof FloatBuffer values) {
      buffer.asFloatBuffer().put(values);
    } else if (part instanceof LongBuffer values) {
      buffer.asLongBuffer().put(values);
    } else if (part instanceof IntBuffer values) {
      buffer.asIntBuffer().put(values);
    } else if (part instanceof DoubleBuffer values) {
      buffer.asDoubleBuffer().put(values);
    } else if (part instanceof ShortBuffer values) {
      buffer.asShortBuffer().put(values);
    } else {
      buffer.slice().put((ByteBuffer) part);
    }
  }
}
