package org.tensorflow;

import savedmodel.gateway.GatewayException;

/**
 * Keeps a model's recorded warm-up requests from changing anything but its speed. TensorFlow Java
 * replays none, so here they may neither write state nor fail a load.
 */
final class WarmUp {
  /** Only these words mark such a failure, whose status code is that of the failing request. */
  private static final String FAILED = "failed its warm-up";

  private WarmUp() {}

  /** Loads with the requests that only read, and loads again without any if one of them fails. */
  static savedmodel.gateway.SavedModelBundle load(savedmodel.gateway.SavedModelBundle.Loader core) {
    try {
      return core.warmUp(true).load();
    } catch (GatewayException e) {
      if (!String.valueOf(e.getMessage()).contains(FAILED)) {
        throw e;
      }
      System.getLogger("savedmodel.gateway")
          .log(System.Logger.Level.WARNING, "Loading again without warm-up. " + e.getMessage());
      return core.warmUp(false).load();
    }
  }
}
