package savedmodel.gateway.internal.jni;

import java.lang.ref.Cleaner;

/**
 * Keeps a native model loaded for Java. The reference ends when it is closed, or else once nothing
 * can reach it: neither the bundle, nor a function or runner that came from it. It is thread-safe.
 */
public final class ModelRef {
  private static final Cleaner CLEANER = Cleaner.create();

  /** The core knows the reference by this. It is safe to use even after closing. */
  public final long id;

  private final Cleaner.Cleanable cleanable;

  /** Takes over a reference that Python has handed over. */
  public ModelRef(long id) {
    this.id = id;
    this.cleanable = CLEANER.register(this, () -> Native.release(id));
  }

  /** Waits for the calls in flight. Closing again does nothing. */
  public void close() {
    cleanable.clean(); // deregisters, or the cleaner's thread would pin this class loader
    Native.close(id);
  }
}
