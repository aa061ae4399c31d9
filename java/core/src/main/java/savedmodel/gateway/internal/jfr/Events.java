package savedmodel.gateway.internal.jfr;

import java.util.OptionalLong;
import jdk.jfr.Category;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.Threshold;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.jfr.Recorder.Timing;

/** Defines the events. Their names and fields are public, and docs/profiling.md lists them. */
final class Events {
  private static final String CATEGORY = "SavedModel";

  /** The recorder's tools show this as no value. */
  private static final long NO_VERSION = Long.MIN_VALUE;

  private Events() {}

  @Name("savedmodel.Load")
  @Label("Model Load")
  @Category(CATEGORY)
  static final class Load extends Event implements Timing {
    @Label("Model")
    @Nullable String model;

    @Label("Version")
    long version;

    @Label("Failure")
    @Nullable String failure;

    @Override
    public void finish(
        String model, OptionalLong version, @Nullable String signature, @Nullable String failure) {
      this.model = model;
      this.version = version.orElse(NO_VERSION);
      this.failure = failure;
      commit();
    }
  }

  @Name("savedmodel.Swap")
  @Label("Model Swap")
  @Category(CATEGORY)
  @StackTrace(false)
  static final class Swap extends Event {
    @Label("Model")
    @Nullable String model;

    @Label("Version")
    long version;

    @Label("Previous Version")
    long previous;
  }

  @Name("savedmodel.SlowCall")
  @Label("Slow Model Call")
  @Category(CATEGORY)
  @Threshold("20 ms")
  static final class SlowCall extends Event implements Timing {
    @Label("Model")
    @Nullable String model;

    @Label("Version")
    long version;

    @Label("Signature")
    @Nullable String signature;

    @Label("Failure")
    @Nullable String failure;

    @Override
    public void finish(
        String model, OptionalLong version, @Nullable String signature, @Nullable String failure) {
      this.model = model;
      this.version = version.orElse(NO_VERSION);
      this.signature = signature;
      this.failure = failure;
      commit();
    }
  }

  static @Nullable Timing beginCall() {
    SlowCall event = new SlowCall();
    event.begin();
    return event.isEnabled() ? event : null;
  }

  static @Nullable Timing beginLoad() {
    Load event = new Load();
    event.begin();
    return event.isEnabled() ? event : null;
  }

  static void swapped(String model, long version, long previous) {
    Swap event = new Swap();
    event.model = model;
    event.version = version;
    event.previous = previous;
    event.commit();
  }
}
