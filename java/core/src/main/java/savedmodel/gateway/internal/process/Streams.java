package savedmodel.gateway.internal.process;

import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;

/**
 * Lends streams to the other side of a link. They cross it a block at a time, so calls go on while
 * a large file is sent, and memory does not grow with the file.
 */
final class Streams {
  private static final int BLOCK = 1 << 20;

  private final AtomicLong last = new AtomicLong();
  private final Map<Long, Closeable> lent = new ConcurrentHashMap<>();

  /** Returns the id by which the other side uses the stream. */
  long lend(Closeable stream) {
    long id = last.incrementAndGet();
    lent.put(id, stream);
    return id;
  }

  /** Answers the requests of the streams below. */
  @Nullable Object handle(Request request) throws IOException {
    Closeable stream = lent.get(request.number(1));
    switch (request.name()) {
      case "read" -> {
        return ((InputStream) Objects.requireNonNull(stream)).readNBytes(BLOCK);
      }
      case "write" -> ((OutputStream) Objects.requireNonNull(stream)).write(request.bytes(2));
      case "close_stream" -> {
        if (stream != null && lent.remove(request.number(1), stream)) {
          stream.close();
        }
      }
      default -> throw new IllegalArgumentException(request.name());
    }
    return null;
  }

  void closeAll() {
    for (Closeable stream : lent.values()) {
      try {
        stream.close();
      } catch (IOException e) {
        // Nobody is left to tell.
      }
    }
  }

  private static @Nullable Object ask(Link link, Object... request) throws IOException {
    try {
      return link.ask(request);
    } catch (GatewayException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  /** Reads the stream that the request has the other side lend. */
  static InputStream reading(Link link, Object... request) throws IOException {
    if (!(ask(link, request) instanceof Long id)) {
      throw new IOException(request[1] + " does not exist");
    }
    return new InputStream() {
      private byte[] block = {};
      private int at;
      private boolean isLast;

      @Override
      public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
      }

      @Override
      public int read(byte[] into, int offset, int most) throws IOException {
        if (at == block.length && !isLast) {
          block = (byte[]) Objects.requireNonNull(ask(link, "read", id));
          at = 0;
          isLast = block.length < BLOCK;
        }
        int count = Math.min(most, block.length - at);
        System.arraycopy(block, at, into, offset, count);
        at += count;
        return at == block.length && count == 0 && most > 0 ? -1 : count;
      }

      @Override
      public void close() throws IOException {
        ask(link, "close_stream", id);
      }
    };
  }

  /** Writes the stream that the request has the other side lend. */
  static OutputStream writing(Link link, Object... request) throws IOException {
    Object id = Objects.requireNonNull(ask(link, request));
    OutputStream blocks =
        new OutputStream() {
          @Override
          public void write(int one) throws IOException {
            write(new byte[] {(byte) one}, 0, 1);
          }

          @Override
          public void write(byte[] from, int offset, int count) throws IOException {
            ask(link, "write", id, Arrays.copyOfRange(from, offset, offset + count));
          }

          @Override
          public void close() throws IOException {
            ask(link, "close_stream", id);
          }
        };
    return new BufferedOutputStream(blocks, BLOCK);
  }
}
