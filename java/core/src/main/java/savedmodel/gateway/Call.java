package savedmodel.gateway;

import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.jni.Handovers;
import savedmodel.gateway.internal.jni.Native;
import savedmodel.gateway.internal.jni.Threads;

/**
 * Makes one call, whose inputs have been laid out for a route. It belongs to the calling thread.
 */
final class Call {
  private final Route route;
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
  Result run(Object @Nullable [] into, long timeoutMillis, byte @Nullable [] options) {
    int manner = Threads.isVirtual() ? Native.PARKING : Native.BLOCKING;
    Object reply = packet.send(route, into, timeoutMillis, options, manner);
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

  /** Hands the call over, and has the future completed with what is made of its result. */
  <T> CompletableFuture<T> begin(long timeoutMillis, Function<Result, T> make) {
    long ticket = ((long[]) packet.send(route, null, timeoutMillis, null, Native.ASYNC))[0];
    Pending<T> future = new Pending<>(ticket, route, make);
    Handovers.whenEnded(ticket, future::deliver);
    return future;
  }

  /** Cancels its call if the user completes it first, as {@code orTimeout} does too. */
  private static final class Pending<T> extends CompletableFuture<T> {
    private final long ticket;
    private final Route route;
    private final Function<Result, T> make;
    private volatile boolean isGivenUp;

    Pending(long ticket, Route route, Function<Result, T> make) {
      this.ticket = ticket;
      this.route = route;
      this.make = make;
    }

    void deliver() {
      try {
        T value = make.apply(route.read(Native.collect(ticket, null)));
        if (!isGivenUp) {
          super.complete(value);
        }
      } catch (RuntimeException | Error e) {
        if (!isGivenUp) {
          super.completeExceptionally(e);
        }
      }
    }

    /** This comes before the completion, which runs callbacks that may take long. */
    private void giveUp() {
      isGivenUp = true;
      Native.cancel(ticket);
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
      giveUp();
      return super.cancel(mayInterruptIfRunning);
    }

    @Override
    public boolean complete(T value) {
      giveUp();
      return super.complete(value);
    }

    @Override
    public boolean completeExceptionally(Throwable failure) {
      Objects.requireNonNull(failure, "failure");
      giveUp();
      return super.completeExceptionally(failure);
    }
  }
}
