package savedmodel.gateway;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.function.Function;
import savedmodel.gateway.internal.host.WallClock;
import savedmodel.gateway.internal.process.Hosts;

/**
 * Says where the time of one call went. It prints as a table, is immutable, and outlives its model.
 * {@code gateway/_trace} does the reading, for both languages.
 */
public final class Trace {
  private final String title;
  private final long start;
  private final long end;
  private final Result result;

  /**
   * The core puts its spans here, and then TensorFlow's {@code RunMetadata}. A host in another
   * process adds how many nanoseconds its clock is ahead.
   */
  private final Object[] ofCore = {new long[0], new byte[0], 0L};

  /** Makes the call, which is to have the core fill the array that it is given. */
  Trace(String title, Function<Object[], Result> call) {
    this.title = title;
    long began = WallClock.nanos();
    result = call.apply(ofCore);
    end = WallClock.nanos() + (Long) ofCore[2];
    start = began + (Long) ofCore[2];
  }

  /** {@return the call's outputs} */
  public Result result() {
    return result;
  }

  /** {@return TensorFlow's own record of the call, as a serialized {@code RunMetadata}} */
  public byte[] runMetadata() {
    return ((byte[]) ofCore[1]).clone();
  }

  /** {@return it in the Trace Event Format, which Perfetto opens} */
  public String toJson() {
    return text(true);
  }

  /**
   * Writes that JSON to a file.
   *
   * @param file the file, which is replaced if it exists
   */
  public void save(Path file) {
    try {
      Files.writeString(file, toJson());
    } catch (IOException e) {
      throw new GatewayException(
          StatusCode.UNAVAILABLE,
          "The trace cannot be written to \"" + file + "\": " + e + ". Name another file.",
          e);
    }
  }

  @Override
  public String toString() {
    return text(false);
  }

  private String text(boolean asJson) {
    Object spans = Arrays.stream((long[]) ofCore[0]).boxed().toList();
    Map<String, Object> fields =
        Map.of(
            "title",
            title,
            "start",
            start,
            "end",
            end,
            "spans",
            spans,
            "metadata",
            ofCore[1],
            "json",
            asJson);
    return Hosts.current().request("trace", fields).get("text").text();
  }
}
