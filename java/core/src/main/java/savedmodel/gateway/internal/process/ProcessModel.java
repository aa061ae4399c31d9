package savedmodel.gateway.internal.process;

import java.lang.ref.Cleaner;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.ModelRef;
import savedmodel.gateway.internal.host.WallClock;
import savedmodel.gateway.internal.host.Wire;

/** Refers to a model in another process, and follows it to the process that replaces that one. */
final class ProcessModel implements ModelRef {
  private static final Cleaner CLEANER = Cleaner.create();
  private static final int MOST_CRASHES = 3;

  /** A reload that fails in these ways may work later, as when its store is down. */
  private static final Set<StatusCode> PASSING =
      Set.of(StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED, StatusCode.PERMISSION_DENIED);

  /** A reload finds the model and its op packs through this. */
  final @Nullable ClassLoader loader = Thread.currentThread().getContextClassLoader();

  private final Whereabouts whereabouts;
  private final @Nullable Reload reload;
  private final Cleaner.Cleanable cleanable;
  private final List<Names> selectors = new CopyOnWriteArrayList<>();

  /** This is set before a call that writes state is sent, since the far side may die during it. */
  private volatile boolean isWritten;

  private volatile Serial lastSerial = new Serial(null, 0, 0);
  private int crashes;

  /** Keeps a selector, to give it to each process. */
  static final class Names {
    private final Selector selector;
    private volatile boolean writesState;

    private Names(Selector selector) {
      this.selector = selector;
    }
  }

  private record Serial(@Nullable Residence at, int news, int value) {}

  ProcessModel(Supervisor supervisor, ProcessHost host, long id, @Nullable Reload reload) {
    this.whereabouts = new Whereabouts(supervisor, new Residence(host, id, 0));
    this.reload = reload;
    this.cleanable = CLEANER.register(this, whereabouts::release);
  }

  // The supervisor uses this section.

  boolean isWanted() {
    return !whereabouts.isOver();
  }

  boolean awaitsHost() {
    return whereabouts.isAway();
  }

  void lose(ProcessHost host, String ending) {
    if (!whereabouts.last().host.equals(host)) {
      return;
    }
    if (isWritten) {
      whereabouts.giveUp(
          "Calls have written this model's state, which was lost with its process. Load the model"
              + " again, from its last save if there is one. "
              + ending);
    } else if (reload == null) {
      whereabouts.giveUp("This model was lost with its process. " + ending);
    } else {
      whereabouts.leave(ending);
    }
  }

  void stillLacksHost(String why) {
    if (awaitsHost()) {
      whereabouts.leave(why);
    }
  }

  void reload(ProcessHost host) {
    host.callbackAddress(); // a runtime that does not start is no fault of the model's
    try {
      long id = Objects.requireNonNull(reload).on(host);
      whereabouts.arrive(new Residence(host, id, whereabouts.last().generation + 1));
      crashes = 0;
    } catch (RuntimeException | Error e) {
      if (host.isAlive() && e instanceof GatewayException said && PASSING.contains(said.code())) {
        stillLacksHost(
            "This model's process has ended, and its reload is being repeated. "
                + said.getMessage());
      } else if (host.isAlive() || ++crashes == MOST_CRASHES) {
        whereabouts.giveUp(
            "This model's process has ended, and the model could not be loaded in the new one. "
                + (e instanceof GatewayException ? e.getMessage() : e));
      }
    }
    String ending = host.ending();
    if (ending != null) {
      lose(host, ending);
    }
  }

  // The API uses this section.

  @Override
  public Wire request(String name, Function<Host, Map<String, ?>> fields) {
    Residence at = whereabouts.await(0);
    Map<String, Object> all = new HashMap<>(fields.apply(at.host));
    all.put("ref", Long.toUnsignedString(at.id));
    return at.host.request(name, all);
  }

  @Override
  public boolean sharesMemory() {
    return false;
  }

  @Override
  public Optional<String> outage() {
    return whereabouts.outage();
  }

  @Override
  public long awaitHost(long timeoutMillis, boolean mayWait) {
    if (!whereabouts.isAway()) {
      return timeoutMillis;
    }
    long began = System.nanoTime();
    Objects.requireNonNull(mayWait ? whereabouts.await(timeoutMillis) : whereabouts.now());
    long waitedMillis = (System.nanoTime() - began) / 1_000_000;
    return timeoutMillis == 0 ? 0 : Math.max(1, timeoutMillis - waitedMillis);
  }

  @Override
  public void requireSignature(byte @Nullable [] key) {
    Residence at = whereabouts.await(0);
    at.host.link.askInterruptibly(0, "require_signature", at.id, key);
  }

  @Override
  public int select(Selector selector) {
    Names names = new Names(selector);
    numberOf(names, whereabouts.await(0));
    selectors.add(names);
    return selectors.lastIndexOf(names);
  }

  private static long numberOf(Names names, Residence at) {
    Long number = at.selectors.get(names);
    if (number == null) {
      Selector given = names.selector;
      number =
          at.host.link.ask(
              Long.class,
              "select",
              at.id,
              given.isByGraphNames,
              given.key,
              given.inputs,
              given.fetches,
              given.targets);
      at.selectors.put(names, number);
    }
    return number;
  }

  @Override
  public Object @Nullable [] layout(int selector, boolean waits) {
    Residence at = whereabouts.await(0);
    Names names = selectors.get(selector);
    Object described =
        at.host.link.askInterruptibly(0, "layout", at.id, numberOf(names, at), waits);
    return described == null ? null : noted((Object[]) described, names, at);
  }

  /**
   * Converts a layout's version id, and notes whether its route writes state. See {@code Layout}.
   */
  private static Object[] noted(Object[] described, Names names, Residence at) {
    long[] words = (long[]) described[0];
    words[0] = at.version(words[0]);
    if (words[2] != 0) {
      names.writesState = true;
    }
    return described;
  }

  @Override
  public Object call(
      int selector,
      long knownVersion,
      long[] header,
      int headerLength,
      Object[] data,
      Object @Nullable [] into,
      long timeoutMillis,
      byte @Nullable [] options,
      int manner,
      Object @Nullable [] trace) {
    Residence at = whereabouts.now();
    Names names = selectors.get(selector);
    long number = numberOf(names, at);
    if (names.writesState) {
      isWritten = true;
    }
    long sent = trace == null ? 0 : WallClock.nanos();
    Object reply =
        at.host.link.askInterruptibly(
            timeoutMillis,
            "call",
            at.id,
            number,
            knownVersion == 0 ? 0 : at.version(knownVersion),
            Arrays.copyOf(header, headerLength),
            data,
            timeoutMillis,
            options,
            manner,
            trace != null);
    if (trace != null && reply instanceof Object[] both && both[1] instanceof Object[] far) {
      System.arraycopy(far, 0, trace, 0, 2);
      trace[2] = (Long) far[2] - (sent + (WallClock.nanos() - sent) / 2);
      reply = both[0];
    }
    if (!(reply instanceof long[] ticket)) {
      return Objects.requireNonNull(reply);
    }
    return new ProcessJob(
        at.host.link,
        ticket[0],
        timeoutMillis,
        described -> {
          noted(described, names, at);
          if (names.writesState) {
            isWritten = true;
          }
          return described;
        });
  }

  @Override
  public long[] metrics(byte[] key) {
    Residence at = whereabouts.now();
    return at.host.link.ask(long[].class, "metrics", at.id, key);
  }

  /** While the model has no process, this is the last serial that it had. */
  @Override
  public int serial() {
    if (whereabouts.isAway()) {
      return lastSerial.value;
    }
    Residence at = whereabouts.now();
    int news = at.host.news.get();
    int value = at.serial(at.host.link.ask(Long.class, "serial", at.id));
    lastSerial = new Serial(at, news, value);
    return value;
  }

  @Override
  public int recentSerial() {
    Serial last = lastSerial;
    Residence at = whereabouts.last();
    return at.equals(last.at) && last.news == at.host.news.get() ? last.value : serial();
  }

  @Override
  public byte[] report(boolean wantsStatus) {
    Residence at = whereabouts.await(0);
    return at.host.link.ask(byte[].class, "report", at.id, wantsStatus);
  }

  @Override
  public byte[] lostTuning() {
    Residence at = whereabouts.now();
    return at.host.link.ask(byte[].class, "lost_tuning", at.id);
  }

  @Override
  public void close() {
    cleanable.clean(); // deregisters, or the cleaner's thread would pin this class loader
    Residence at = whereabouts.last();
    unlessEnded(at, () -> at.host.link.ask("close", at.id));
  }

  @Override
  public void unwatch() {
    Residence at = whereabouts.last();
    unlessEnded(at, () -> at.host.request("unwatch", Map.of("ref", Long.toUnsignedString(at.id))));
  }

  /** The end of a process frees all that it had. */
  private static void unlessEnded(Residence at, Runnable request) {
    try {
      request.run();
    } catch (GatewayException e) {
      if (at.host.isAlive()) {
        throw e;
      }
    }
  }
}
