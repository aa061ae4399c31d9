package savedmodel.gateway.internal.process;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.net.URL;
import java.net.URLConnection;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.ModelRef;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.jni.Callbacks;
import savedmodel.gateway.internal.runtime.Care;
import savedmodel.gateway.internal.runtime.Layer;

/** Is the host in one other process, for as long as that lives. {@link Server} is the other end. */
final class ProcessHost implements Host, Link.Owner {
  /** The far side sends a heartbeat each second. */
  static final int SILENT_SECONDS = 30;

  final Link link;
  private final Supervisor supervisor;
  private final FarProcess process;
  private final Launch launch;
  private final Streams streams = new Streams();

  /** These have the runtime jars. They are let go once the far side has its runtime. */
  private volatile List<ClassLoader> loaders;

  private volatile long callbackAddress;
  private volatile @Nullable String ending;

  /** This counts the messages after which a watch may serve another version. */
  final AtomicInteger news = new AtomicInteger();

  ProcessHost(Supervisor supervisor, Launch launch) {
    ClassLoader own = ProcessHost.class.getClassLoader();
    ClassLoader context = Thread.currentThread().getContextClassLoader();
    own = own == null ? ClassLoader.getSystemClassLoader() : own;
    loaders = context == null || context == own ? List.of(own) : List.of(own, context);
    this.supervisor = supervisor;
    this.launch = launch;
    process = FarProcess.start(launch, loaders);
    link = new Link(process.in(), process.out(), this);
  }

  void begin() {
    link.start();
    Daemons.run(() -> Daemons.withRoom(this::watch));
  }

  /** Says how its process has ended, if it has. */
  @Nullable String ending() {
    return ending;
  }

  /** It counts its own wake-ups, and not the time, since this JVM too may have been suspended. */
  private void watch() {
    long before = -1;
    for (int silent = 0; ending == null; Daemons.sleep(1000)) {
      long progress = link.progress();
      silent = progress == before && link.isAwaiting() ? silent + 1 : 0;
      before = progress;
      if (silent >= SILENT_SECONDS) {
        String what = progress % 2 == 0 ? "sent nothing" : "left a message truncated";
        link.end(new FrameReader.Garbled("has " + what + " for " + silent + " s, and was stopped"));
      }
      link.expire();
      supervisor.endIfIdle(this);
    }
  }

  @Override
  public String ended(@Nullable Throwable cause) {
    String said = process.stop(cause, "");
    ending = said;
    streams.closeAll();
    supervisor.lost(this, said);
    return said;
  }

  @Override
  public @Nullable Object handle(Request request) throws IOException {
    switch (request.name()) {
      case "callback" -> {
        news.incrementAndGet();
        return Callbacks.answer(request.number(1), request.bytes(2));
      }
      case "find_resources" -> {
        return resources(request.text(1)).stream().map(URL::toString).toArray();
      }
      case "open_resource" -> {
        List<URL> found = resources(request.text(1));
        if (request.number(2) >= found.size()) {
          return null;
        }
        URLConnection connection = found.get((int) request.number(2)).openConnection();
        connection.setUseCaches(false); // a cached jar stays open after its class loader has gone
        return streams.lend(connection.getInputStream());
      }
      default -> {
        return streams.handle(request);
      }
    }
  }

  private List<URL> resources(String name) throws IOException {
    List<URL> found = new ArrayList<>();
    if (name.startsWith(Layer.ROOT) && !name.contains("/../")) {
      for (ClassLoader loader : loaders) {
        found.addAll(Collections.list(loader.getResources(name)));
      }
    }
    return found;
  }

  private Optional<Wire> bind(String care) {
    Object[] bound;
    try {
      bound = link.ask(Object[].class, "bind", sharesFiles(), care);
    } catch (GatewayException e) {
      supervisor.dismiss(this); // the next try may have other settings
      throw e;
    }
    supervisor.keep(launch);
    callbackAddress = (Long) Objects.requireNonNull(bound[0]);
    loaders = List.of();
    return Optional.ofNullable((byte[]) bound[1]).map(Wire::decode);
  }

  @Override
  public Optional<Wire> runtime(Care care) {
    return bind(care.name());
  }

  @Override
  public long callbackAddress() {
    if (callbackAddress == 0) {
      bind("");
    }
    return callbackAddress;
  }

  @Override
  public byte[] exchange(byte[] request) {
    callbackAddress();
    try {
      return link.ask(byte[].class, "exchange", request);
    } finally {
      news.incrementAndGet();
    }
  }

  @Override
  public ModelRef adopt(long id, ModelRef.@Nullable Reload reload) {
    ProcessModel model = new ProcessModel(supervisor, this, id, reload);
    supervisor.add(model, this);
    return model;
  }

  @Override
  public void repeatAfterRestart(Consumer<Host> step) {
    supervisor.repeat(step);
  }

  @Override
  public boolean isAlive() {
    return ending == null;
  }

  @Override
  public long[] stats() {
    callbackAddress();
    return link.ask(long[].class, "stats");
  }

  @Override
  public boolean sharesFiles() {
    return launch.isChild();
  }

  @Override
  public InputStream open(URI file) throws IOException {
    return Streams.reading(link, "open", file.toString());
  }

  @Override
  public OutputStream create(URI file) throws IOException {
    return Streams.writing(link, "create", file.toString());
  }
}
