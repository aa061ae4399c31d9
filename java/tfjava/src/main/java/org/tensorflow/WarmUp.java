package org.tensorflow;

import savedmodel.gateway.GatewayException;
import savedmodel.gateway.Reason;

/**
 * Keeps a model's recorded warm-up requests from changing anything but its speed. TensorFlow Java
 * replays none, so here they may neither write state nor fail a load.
 */
final class WarmUp {
  private WarmUp() {}

  /** Loads with the requests that only read, and loads again without any if one of them fails. */
  static savedmodel.gateway.SavedModelBundle load(savedmodel.gateway.SavedModelBundle.Loader core) {
    try {
      return core.warmUp(true).load();
    } catch (GatewayException e) {
      if (e.reason() != Reason.WARM_UP_FAILED) {
        throw e;
      }
      System.getLogger("savedmodel.gateway")
          .log(System.Logger.Level.WARNING, "Loading again without warm-up. " + e.getMessage());
      return core.warmUp(false).load();
    }
  }
}
