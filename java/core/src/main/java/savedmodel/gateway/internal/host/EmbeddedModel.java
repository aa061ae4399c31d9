package savedmodel.gateway.internal.host;

import java.lang.ref.Cleaner;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.jni.Handovers;
import savedmodel.gateway.internal.jni.Native;

/** Refers to a model in this process. */
final class EmbeddedModel implements ModelRef {
  private static final Cleaner CLEANER = Cleaner.create();

  static {
    // A class that is first loaded on a full heap stays broken.
    Handovers.prepare();
    new Ticket(0).cancel();
  }

  /** The core knows the reference by this. It is safe to use even after closing. */
  private final long id;

  private final Cleaner.Cleanable cleanable;

  private record Ticket(long number) implements Job {
    @Override
    public void whenEnded(Runnable action) {
      Handovers.whenEnded(number, action);
    }

    @Override
    public void cancel() {
      Native.cancel(number);
    }

    @Override
    public Object @Nullable [] layout() {
      return Native.layoutOfTicket(number);
    }

    @Override
    public Object[] collect(Object @Nullable [] into) {
      return Native.collect(number, into);
    }

    @Override
    public void discard() {
      Handovers.discard(number);
    }
  }

  EmbeddedModel(long id) {
    this.id = id;
    this.cleanable = CLEANER.register(this, () -> Native.release(id));
  }

  @Override
  public Wire request(String name, Function<Host, Map<String, ?>> fields) {
    Map<String, Object> all = new HashMap<>(fields.apply(EmbeddedHost.ONE));
    all.put("ref", Long.toUnsignedString(id));
    return EmbeddedHost.ONE.request(name, all);
  }

  @Override
  public boolean sharesMemory() {
    return true;
  }

  @Override
  public Optional<String> outage() {
    return Optional.empty();
  }

  @Override
  public long awaitHost(long timeoutMillis, boolean mayWait) {
    return timeoutMillis;
  }

  @Override
  public void requireSignature(byte @Nullable [] key) {
    Native.requireSignature(id, key);
  }

  @Override
  public int select(Selector names) {
    return Native.select(
        id, names.isByGraphNames, names.key, names.inputs, names.fetches, names.targets);
  }

  @Override
  public Object @Nullable [] layout(int selector, boolean waits) {
    return Native.layout(id, selector, waits);
  }

  @Override
  public Object call(
      int selector,
      long version,
      long[] header,
      int length,
      Object[] data,
      Object @Nullable [] into,
      long timeout,
      byte @Nullable [] options,
      int manner,
      Object @Nullable [] trace) {
    Object reply =
        Native.call(
            id, selector, version, header, length, data, into, timeout, options, manner, trace);
    if (!(reply instanceof long[] ticket)) {
      return reply;
    }
    try {
      return new Ticket(ticket[0]);
    } catch (OutOfMemoryError e) {
      Handovers.discard(ticket[0]);
      throw e;
    }
  }

  @Override
  public long[] metrics(byte[] key) {
    return Native.metrics(id, key);
  }

  @Override
  public int serial() {
    return Native.serial(id);
  }

  @Override
  public int recentSerial() {
    return serial();
  }

  @Override
  public byte[] report(boolean wantsStatus) {
    return Native.report(id, wantsStatus);
  }

  @Override
  public byte[] lostTuning() {
    return Native.lostTuning(id);
  }

  @Override
  public void close() {
    cleanable.clean(); // deregisters, or the cleaner's thread would pin this class loader
    Native.close(id);
  }

  @Override
  public void unwatch() {
    request("unwatch", host -> Map.of());
  }
}
