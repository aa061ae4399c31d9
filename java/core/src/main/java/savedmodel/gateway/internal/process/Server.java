package savedmodel.gateway.internal.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.host.Callback;
import savedmodel.gateway.internal.host.EmbeddedHost;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.WallClock;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.jni.Callbacks;
import savedmodel.gateway.internal.jni.Handovers;
import savedmodel.gateway.internal.jni.Native;
import savedmodel.gateway.internal.load.OpPacks;
import savedmodel.gateway.internal.runtime.Build;
import savedmodel.gateway.internal.runtime.Care;

/**
 * Is the far side, which the command {@code stdio} runs. It passes each request to this process's
 * host or core, and ends when its standard input does. {@link ProcessHost} is the other end.
 */
public final class Server implements Link.Owner {
  /** This and the build are the first line of its output, in every release. */
  static final String GREETING = "savedmodel-gateway stdio ";

  private final Host host = EmbeddedHost.ONE;
  private final Link link;
  private final ClassLoader nearResources;
  private final Streams streams = new Streams();
  private final CompletableFuture<Integer> status = new CompletableFuture<>();
  private boolean isBound;
  private volatile boolean sharesFiles;

  private Server(OutputStream out) {
    link = new Link(new FileInputStream(FileDescriptor.in), out, this);
    nearResources = new NearResources(link);
  }

  /** Serves until the near side has gone, and returns the exit status. */
  public static int run() {
    System.setOut(System.err);
    OutputStream out = new FileOutputStream(FileDescriptor.out);
    try {
      out.write((GREETING + Build.CURRENT + "\n").getBytes(UTF_8));
    } catch (IOException e) {
      return 1;
    }
    Server server = new Server(out);
    // Ctrl-C and a service manager signal both sides, and the near side's hooks may still call.
    Runtime.getRuntime().addShutdownHook(new Thread(server.status::join));
    Callbacks.forwardTo(server::callBack);
    server.link.start();
    Daemons.run(() -> Daemons.withRoom(server::beat));
    return server.status.join();
  }

  /** It stays silent while a message is stuck halfway, so that the near side gives up. */
  private void beat() {
    for (long before = -1; !status.isDone(); Daemons.sleep(1000)) {
      long progress = link.progress();
      if (progress % 2 == 0 || progress != before) {
        link.write(Frame.Kind.HEARTBEAT, 0, null);
      }
      before = progress;
    }
  }

  @Override
  public String ended(@Nullable Throwable cause) {
    if (cause instanceof FrameReader.Garbled) {
      System.err.println("The application " + cause.getMessage() + ".");
    } else if (cause != null && !(cause instanceof IOException)) {
      System.err.println("The gateway failed: " + cause);
    }
    status.complete(cause == null ? 0 : 1);
    return "The application has ended.";
  }

  private byte @Nullable [] callBack(long id, byte[] request) {
    try {
      byte[] reply = (byte[]) link.ask("callback", id, request);
      return reply == null || sharesFiles ? reply : withOwnPacks(reply);
    } catch (GatewayException e) { // after which Python may ask again, as it does in-process
      return e.code() == StatusCode.RESOURCE_EXHAUSTED ? Callback.encoded(e) : null;
    }
  }

  /** Adds the op packs on this JVM's own classpath to a list of the near side's. */
  private static byte[] withOwnPacks(byte[] reply) {
    Wire fields = Wire.decode(reply);
    if (!fields.has("packs")) {
      return reply;
    }
    List<Object> packs = new ArrayList<>(fields.get("packs").items());
    OpPacks.described(true).stream().filter(pack -> pack.containsKey("path")).forEach(packs::add);
    return Wire.encode(Map.of("packs", packs));
  }

  private synchronized Object bind(Request request) {
    sharesFiles = request.flag(1);
    Thread thread = Thread.currentThread();
    ClassLoader before = thread.getContextClassLoader();
    thread.setContextClassLoader(nearResources);
    try {
      String care = request.text(2);
      Wire runtime = care.isEmpty() ? null : host.runtime(Care.valueOf(care)).orElse(null);
      long address = host.callbackAddress();
      if (!isBound) {
        link.whileSilent(() -> Native.reserveOutput(FileDescriptor.out));
        isBound = true;
      }
      return new @Nullable Object[] {address, runtime == null ? null : Wire.encode(runtime)};
    } finally {
      thread.setContextClassLoader(before);
    }
  }

  @Override
  public @Nullable Object handle(Request request) throws IOException {
    return switch (request.name()) {
      case "call" -> call(request);
      case "collect" -> collect(request.id, request.number(1));
      case "cancel" -> done(() -> Native.cancel(request.number(1)));
      case "discard" -> done(() -> Handovers.discard(request.number(1)));
      case "serial" -> Native.serial(request.number(1));
      case "select" -> select(request);
      case "layout" -> Native.layout(request.number(1), (int) request.number(2), request.flag(3));
      case "require_signature" ->
          done(() -> Native.requireSignature(request.number(1), request.optionalBytes(2)));
      case "metrics" -> Native.metrics(request.number(1), request.bytes(2));
      case "report" -> Native.report(request.number(1), request.flag(2));
      case "lost_tuning" -> Native.lostTuning(request.number(1));
      case "close" -> done(() -> Native.close(request.number(1)));
      case "release" -> done(() -> Native.release(request.number(1)));
      case "bind" -> bind(request);
      case "exchange" -> host.exchange(request.bytes(1));
      case "stats" -> host.stats();
      case "open" -> streams.lend(host.open(URI.create(request.text(1))));
      case "create" -> streams.lend(host.create(URI.create(request.text(1))));
      default -> streams.handle(request);
    };
  }

  private static @Nullable Object done(Runnable action) {
    action.run();
    return null;
  }

  private static int select(Request request) {
    return Native.select(
        request.number(1),
        request.flag(2),
        request.optionalBytes(3),
        names(request.items(4)),
        names(request.items(5)),
        names(request.items(6)));
  }

  private static byte[][] names(Object[] items) {
    return Arrays.copyOf(items, items.length, byte[][].class);
  }

  /** Returns the results or a ticket. A trace follows them, with the middle of its time here. */
  private static Object call(Request request) {
    long[] header = request.numbers(4);
    Object[] trace = request.flag(9) ? new Object[3] : null;
    long began = trace == null ? 0 : WallClock.nanos();
    Object reply =
        Native.call(
            request.number(1),
            (int) request.number(2),
            request.number(3),
            header,
            header.length,
            request.items(5),
            null,
            request.number(6),
            request.optionalBytes(7),
            (int) request.number(8),
            trace);
    if (trace == null) {
      return reply;
    }
    trace[2] = began + (WallClock.nanos() - began) / 2;
    return new Object[] {reply, trace};
  }

  /** Replies once the call has ended, with its layout and its results. */
  private Object collect(long id, long ticket) {
    Handovers.whenEnded(
        ticket,
        () ->
            link.answer(
                id,
                () ->
                    new @Nullable Object[] {
                      Native.layoutOfTicket(ticket), Native.collect(ticket, null)
                    }));
    return Link.LATER;
  }
}
