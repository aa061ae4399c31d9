package savedmodel.gateway.internal.load;

import java.lang.System.Logger.Level;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Log;

/**
 * Gives a watcher in {@code gateway/_load/watch} its turns, on a daemon thread of its own. It has
 * no hold on the model, and ends once the model has been closed or collected.
 */
public final class Poller {
  /** These fields of a request say which watch it is about. */
  private final Map<String, String> watch;

  private final long intervalMillis;
  private final CountDownLatch stopped = new CountDownLatch(1);

  /** Starts the thread. Python knows a watch by the id of the hold that it gave Java. */
  public Poller(long hold, long intervalMillis) {
    this.watch = Map.of("hold", Long.toUnsignedString(hold));
    this.intervalMillis = intervalMillis;
    Thread thread = new Thread(this::run, "gateway-watch");
    thread.setDaemon(true);
    thread.start();
  }

  private void run() {
    try {
      while (!stopped.await(intervalMillis, TimeUnit.MILLISECONDS) && poll()) {}
    } catch (InterruptedException e) {
      Log.log(Level.WARNING, "The watch was interrupted. The model keeps its present version.");
    }
  }

  /** Takes one turn, and returns whether to go on. */
  private boolean poll() {
    try {
      String state = Host.request("poll", watch).get("state").text();
      if (state.equals("due")) {
        OpPacks.request("advance", watch);
      }
      return !state.equals("over");
    } catch (GatewayException e) {
      Log.log(Level.WARNING, "The watch will try again: " + e.getMessage());
      return true;
    }
  }

  /** Waits for a version that is being loaded, and frees it. */
  public void stop() {
    stopped.countDown();
    Host.request("unwatch", watch);
  }
}
