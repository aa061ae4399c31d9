package savedmodel.gateway;

import java.time.Duration;
import java.util.List;
import savedmodel.gateway.internal.jni.Native;

/**
 * Stands for a set of feeds and fetches that the core has resolved in one version. It is immutable,
 * and calling it is one JNI crossing.
 */
final class Route {
  /** This takes the place of an input that was not given. */
  static final Object ABSENT = new Object();

  private static final Duration LONGEST_TIMEOUT = Duration.ofSeconds(1_000_000_000);

  final Version version;
  final int id;
  final List<String> outputs;
  private final int inputCount;

  /** These are the types of the inputs, and then of the outputs. */
  private final DataType[] types;

  /** Reads a route as {@link Native#signature} describes one. */
  Route(Version version, long[] described, List<String> outputs) {
    this.version = version;
    this.id = (int) described[0];
    this.outputs = outputs;
    this.inputCount = (int) described[1];
    this.types = new DataType[described.length - 2];
    for (int i = 0; i < types.length; i++) {
      types[i] = DataType.of(described[i + 2]);
    }
  }

  List<DataType> inputTypes() {
    return List.of(types).subList(0, inputCount);
  }

  DataType inputType(int index) {
    return types[index];
  }

  DataType outputType(int index) {
    return types[inputCount + index];
  }

  Route respelled(List<String> inputs) {
    long[] described = Native.respell(version.hold.id, version.id, id, Native.utf8(inputs));
    return new Route(version, described, outputs);
  }

  /** Makes the result of a call from the core's reply. */
  Result read(Object[] reply) {
    return new Result(outputs, Packet.read(reply, outputs.size()), version.number);
  }

  /** Converts a timeout to milliseconds. It rounds up, since zero means none. */
  static long millis(Duration timeout) {
    if (timeout.isZero() || timeout.isNegative()) {
      throw GatewayException.invalid("A timeout must be longer than zero.");
    }
    return (timeout.compareTo(LONGEST_TIMEOUT) > 0 ? LONGEST_TIMEOUT : timeout)
        .plusNanos(999_999)
        .toMillis();
  }
}
