package savedmodel.gateway;

import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import savedmodel.gateway.internal.host.Wire;

/** Tells a listener that a watch has swapped a version in, or has rejected one. It is immutable. */
public final class RolloutEvent {
  /** Says what has happened to the version. */
  public enum Kind {
    /** It is now served. */
    SWAPPED,
    /** It failed to load, to warm up or to pass a check. */
    REJECTED
  }

  private final Wire fields;

  RolloutEvent(Wire fields) {
    this.fields = fields;
  }

  /** {@return what has happened} */
  public Kind kind() {
    return Kind.valueOf(fields.get("kind").text().toUpperCase(Locale.ROOT));
  }

  /** {@return the version that was swapped in or rejected} */
  public long version() {
    return fields.get("version").number();
  }

  /** {@return the version that was served before the event} */
  public OptionalLong previous() {
    return fields.optionalNumber("previous");
  }

  /** {@return why it was rejected, if it was} */
  public Optional<String> reason() {
    return fields.optionalText("reason");
  }

  @Override
  public String toString() {
    return "RolloutEvent("
        + kind()
        + " version "
        + version()
        + reason().map(": "::concat).orElse("")
        + ")";
  }
}
