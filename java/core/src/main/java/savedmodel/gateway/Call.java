package savedmodel.gateway;

import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.jni.Handovers;
import savedmodel.gateway.internal.jni.Native;
import savedmodel.gateway.internal.jni.Threads;

/**
 * Makes one call, whose inputs have been laid out for a route. It belongs to the calling thread.
 */
final class Call {
  final Route route;
  private final Packet packet;

  /** Takes a value, or {@link Route#ABSENT}, for each of the route's inputs. */
  Call(Route route, @Nullable Object[] inputs) {
    this.route = route;
    this.packet = new Packet(inputs.length);
    for (int i = 0; i < inputs.length; i++) {
      if (inputs[i] == Route.ABSENT) {
        packet.begin(Packet.ABSENT, 0);
      } else {
        Flattener.write(packet, inputs[i], route.inputType(i));
      }
    }
  }

  /** Waits for the result. Only this thread ever writes to {@code into}. */
  Result run(
      Object @Nullable [] into, long timeoutMillis, long waitedNanos, byte @Nullable [] options) {
    int manner = Threads.isVirtual() ? Native.PARKING : Native.BLOCKING;
    Object reply = packet.send(route, into, timeoutMillis, waitedNanos, options, manner, null);
    if (reply instanceof long[] ticket) {
      Handovers.park(ticket[0]);
      reply = Native.collect(ticket[0], into);
    }
    Result result = route.read((Object[]) reply);
    if (into != null) {
      Destinations.checkFilled(into, result);
    }
    return result;
  }

  /** Blocks, even on a virtual thread, and has the core fill {@code trace}. */
  Result trace(long timeoutMillis, long waitedNanos, byte @Nullable [] options, Object[] trace) {
    return route.read(
        (Object[])
            packet.send(route, null, timeoutMillis, waitedNanos, options, Native.BLOCKING, trace));
  }

  /** Hands the call over, and returns its ticket. */
  long begin(long timeoutMillis, long waitedNanos) {
    return ((long[]) packet.send(route, null, timeoutMillis, waitedNanos, null, Native.ASYNC, null))
        [0];
  }
}
