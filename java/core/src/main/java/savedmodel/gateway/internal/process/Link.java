package savedmodel.gateway.internal.process;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.Reason;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.jni.Threads;
import savedmodel.gateway.internal.process.Frame.Kind;

/**
 * Carries requests both ways over a pair of streams. Any number of threads may use it at once.
 *
 * <p>One thread reads. Before it does anything that may block, it has another take over the
 * reading, so a quick request is answered on the thread that read it. Two threads then take turns,
 * which slows a long call by 6%. So after a slow request the reader stays, and the next one goes to
 * the thread that was last idle.
 */
final class Link {
  /** A handler returns this if it will call {@link #answer} itself. */
  static final Object LATER = new Object();

  private static final long SLOW_NANOS = 1_000_000;

  /** Is this side of the link. */
  interface Owner {
    @Nullable Object handle(Request request) throws IOException;

    /**
     * Is told, once, that the link is broken. Returns the message for the requests in flight.
     *
     * @param cause null if the other side has closed its output between two messages
     */
    String ended(@Nullable Throwable cause);
  }

  private final FrameReader reader;
  private final FrameWriter writer;
  private final Owner owner;
  private final ReentrantLock writing = new ReentrantLock();
  private final AtomicLong lastId = new AtomicLong();
  private final Map<Long, Reply> awaited = new ConcurrentHashMap<>();
  private final Map<Long, Answering> answering = new ConcurrentHashMap<>();
  private final AtomicBoolean isEnding = new AtomicBoolean();
  private volatile @Nullable String ending;
  private volatile boolean wasSlow;
  private final Runnable starting = this::start;

  Link(InputStream in, OutputStream out, Owner owner) {
    this.reader = new FrameReader(in);
    this.writer = new FrameWriter(out);
    this.owner = owner;
  }

  void start() {
    Daemons.run(this::read);
  }

  /** Returns what {@link FrameReader#progress} does. */
  long progress() {
    return reader.progress();
  }

  boolean isAwaiting() {
    return !awaited.isEmpty();
  }

  /** Sends a request, whose name comes first, and waits for its reply. */
  @Nullable Object ask(@Nullable Object... request) {
    return send(Kind.REQUEST, 0, false, request).value();
  }

  /** Asks for what is never null. */
  <T> T ask(Class<T> type, @Nullable Object... request) {
    return type.cast(Objects.requireNonNull(ask(request)));
  }

  /** Sends a request whose reply is of no interest. */
  void tell(@Nullable Object... request) {
    write(Kind.REQUEST, lastId.incrementAndGet(), request);
  }

  /** Sends a request without waiting. */
  Reply post(long timeoutMillis, @Nullable Object... request) {
    return send(Kind.REQUEST, timeoutMillis, true, request);
  }

  /** Asks, and passes an interrupt on to the thread that answers. The interrupt stays set. */
  @Nullable Object askInterruptibly(long timeoutMillis, @Nullable Object... request) {
    boolean isInterrupted = Thread.currentThread().isInterrupted();
    Reply reply =
        send(
            isInterrupted ? Kind.INTERRUPTED_REQUEST : Kind.REQUEST, timeoutMillis, false, request);
    try {
      if (!isInterrupted) {
        if (awaited.size() == 1 && !Threads.isVirtual()) {
          reply.spin();
        }
        reply.await();
      }
    } catch (InterruptedException e) {
      write(Kind.INTERRUPT, reply.id, null);
      Thread.currentThread().interrupt();
    }
    return reply.value();
  }

  private Reply send(Kind kind, long timeoutMillis, boolean mayBlock, @Nullable Object[] request) {
    Reply reply = new Reply(lastId.incrementAndGet(), timeoutMillis, mayBlock);
    awaited.put(reply.id, reply);
    try {
      write(kind, reply.id, request);
    } catch (OutOfMemoryError e) {
      awaited.remove(reply.id);
      throw e;
    }
    String said = ending;
    if (said != null) {
      fail(reply, StatusCode.UNAVAILABLE, said);
    }
    return reply;
  }

  /** It throws only an OutOfMemoryError, and has then sent nothing. */
  void write(Kind kind, long id, @Nullable Object value) {
    writing.lock();
    try {
      if (!isEnding.get()) {
        writer.write(kind, id, value);
      }
    } catch (IOException | RuntimeException | Error e) {
      if (e instanceof OutOfMemoryError full && !writer.isHalfWritten) {
        throw full;
      }
      end(e);
    } finally {
      writing.unlock();
    }
  }

  /** Does something to the output between two messages. */
  void whileSilent(Runnable action) {
    writing.lock();
    try {
      action.run();
    } finally {
      writing.unlock();
    }
  }

  /** Fails the requests whose deadlines are well past. */
  void expire() {
    for (Reply reply : awaited.values()) {
      if (reply.isOverdue()) {
        fail(
            reply,
            StatusCode.DEADLINE_EXCEEDED,
            "The call has passed its deadline of "
                + reply.timeoutMillis
                + " ms, and the process that runs the model has not answered.");
      }
    }
  }

  private void fail(Reply reply, StatusCode code, String message) {
    Runnable failure = () -> reply.end(new GatewayException(code, message));
    Runnable ending = reply.mayBlock ? () -> Daemons.runInTurn(failure) : failure;
    if (awaited.remove(reply.id) != null) {
      Daemons.withRoom(ending);
    }
  }

  /** Breaks the link, unless it is broken. */
  void end(@Nullable Throwable cause) {
    if (isEnding.compareAndSet(false, true)) {
      Runnable finish =
          () -> {
            String said = owner.ended(cause);
            ending = said;
            Daemons.withRoom(
                () -> awaited.values().forEach(reply -> fail(reply, StatusCode.UNAVAILABLE, said)));
          };
      try {
        Daemons.run(finish);
      } catch (OutOfMemoryError noThread) {
        isEnding.set(false); // the watchdog tries again, once the link has been silent for long
      }
    }
  }

  private void read() {
    Runnable task = null;
    try {
      while (task == null) {
        Frame frame = reader.read();
        if (frame == null) {
          end(null);
          return;
        }
        task = takeWithRoom(frame);
      }
      Daemons.withRoom(starting);
    } catch (IOException | RuntimeException | Error e) {
      end(e);
    }
    if (task != null) {
      Daemons.withRoom(task);
    }
  }

  private @Nullable Runnable takeWithRoom(Frame frame) {
    while (true) {
      try {
        return take(frame);
      } catch (OutOfMemoryError full) {
        Daemons.awaitRoom();
      }
    }
  }

  /**
   * Deals with a frame, or else returns the work that may block. Either may be repeated if it runs
   * out of memory.
   */
  private @Nullable Runnable take(Frame frame) {
    switch (frame.kind()) {
      case REQUEST, INTERRUPTED_REQUEST -> {
        Answering own = new Answering(frame.kind() == Kind.INTERRUPTED_REQUEST);
        answering.put(frame.id(), own);
        Runnable serving = () -> serve(frame, own);
        if (!wasSlow) {
          return serving;
        }
        Daemons.run(() -> Daemons.withRoom(serving));
      }
      case INTERRUPT -> {
        Answering own = answering.get(frame.id());
        if (own != null) {
          own.interrupt();
        }
      }
      case REPLY, FAILURE -> {
        Reply reply = awaited.get(frame.id());
        Runnable completion = () -> complete(Objects.requireNonNull(reply), frame);
        if (reply != null && awaited.remove(frame.id()) != null) {
          if (reply.mayBlock) {
            return completion;
          }
          Daemons.withRoom(completion);
        } else if (frame.value() instanceof long[] ticket) {
          return () -> tell("discard", ticket[0]); // of a call that has expired here
        }
      }
      case HEARTBEAT -> {}
    }
    return null;
  }

  private static void complete(Reply reply, Frame frame) {
    if (frame.kind() == Kind.FAILURE && frame.value() instanceof Object[] error) {
      reply.end(
          new GatewayException(
              StatusCode.valueOf((String) error[0]),
              Reason.valueOf((String) error[1]),
              (String) error[2],
              null));
    } else {
      reply.end(frame.value());
    }
  }

  private void serve(Frame frame, Answering own) {
    long start = System.nanoTime();
    answer(
        frame.id(),
        () -> {
          try {
            if (frame.value() instanceof OutOfMemoryError full) {
              throw full;
            }
            own.begin();
            Object[] values = (Object[]) Objects.requireNonNull(frame.value());
            return owner.handle(new Request(frame.id(), values));
          } finally {
            answering.remove(frame.id());
            own.end();
            wasSlow = System.nanoTime() - start > SLOW_NANOS;
          }
        });
  }

  /** Replies to a request with what the work returns or throws. A full heap only delays that. */
  void answer(long id, Callable<@Nullable Object> work) {
    Object value = null;
    Throwable thrown = null;
    try {
      value = work.call();
    } catch (Throwable e) {
      thrown = e;
    }
    while (value != LATER) {
      try {
        write(
            thrown == null ? Kind.REPLY : Kind.FAILURE,
            id,
            thrown == null ? value : fields(thrown));
        return;
      } catch (OutOfMemoryError full) {
        Daemons.awaitRoom();
      }
    }
  }

  private static Object[] fields(Throwable thrown) {
    GatewayException failure;
    if (thrown instanceof GatewayException known) {
      failure = known;
    } else if (thrown instanceof OutOfMemoryError) {
      failure =
          new GatewayException(
              StatusCode.RESOURCE_EXHAUSTED,
              "A JVM has no room for a message between the processes ("
                  + thrown.getMessage()
                  + "). Call with a smaller batch, or give it more memory.");
    } else if (thrown instanceof IOException) {
      failure = new GatewayException(StatusCode.UNAVAILABLE, thrown.toString());
    } else {
      failure = new GatewayException(StatusCode.INTERNAL, "The gateway failed: " + thrown);
    }
    String message = String.valueOf(failure.getMessage());
    return new Object[] {failure.code().name(), failure.reason().name(), message};
  }
}
