package savedmodel.gateway.internal.jfr;

import java.util.OptionalLong;
import jdk.jfr.FlightRecorder;
import org.jspecify.annotations.Nullable;

/**
 * Begins events, from any thread. Until the flight recorder has been started it loads no event's
 * class, which would slow the first load, and it works in a JRE that lacks the recorder's module.
 */
public final class Recorder {
  private static final boolean EXISTS =
      canRead(ModuleLayer.boot().findModule("jdk.jfr").orElse(null));

  private Recorder() {}

  /** Stands for an event that has begun. */
  public interface Timing {
    /**
     * Ends it, and has it recorded if it took long enough.
     *
     * @param signature is null for a load
     * @param failure is null for a success
     */
    void finish(
        String model, OptionalLong version, @Nullable String signature, @Nullable String failure);
  }

  private static boolean canRead(@Nullable Module module) {
    return module != null && Recorder.class.getModule().canRead(module);
  }

  private static boolean isOn() {
    return EXISTS && FlightRecorder.isInitialized();
  }

  /** Returns null unless calls are being recorded. */
  public static @Nullable Timing beginCall() {
    return isOn() ? Events.beginCall() : null;
  }

  /** Returns null unless loads are being recorded. */
  public static @Nullable Timing beginLoad() {
    return isOn() ? Events.beginLoad() : null;
  }

  public static void swapped(String model, long version, long previous) {
    if (isOn()) {
      Events.swapped(model, version, previous);
    }
  }
}
