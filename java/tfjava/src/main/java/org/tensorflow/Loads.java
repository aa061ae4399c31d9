package org.tensorflow;

import java.util.function.Supplier;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.Reason;

/**
 * Loads a model with the bridge's settings. TensorFlow Java neither replays warm-up requests nor
 * batches, so here neither may fail a load: the model is loaded again without the one that failed.
 */
final class Loads {
  private Loads() {}

  /** Loads with a new loader for each attempt. It batches only if the settings ask for that too. */
  static savedmodel.gateway.SavedModelBundle load(
      Supplier<savedmodel.gateway.SavedModelBundle.Loader> loaders,
      Settings settings,
      boolean mayBatch) {
    boolean warmsUp = true;
    boolean batches = settings.batching() && mayBatch;
    while (true) {
      savedmodel.gateway.SavedModelBundle.Loader loader = loaders.get().warmUp(warmsUp);
      if (settings.maxPending() > 0) {
        loader.withMaxPending(settings.maxPending());
      }
      if (batches) {
        settings.batch(loader);
      }
      try {
        return loader.load();
      } catch (GatewayException e) {
        if (warmsUp && e.reason() == Reason.WARM_UP_FAILED) {
          warmsUp = false;
          warn("Loading again without warm-up. " + e.getMessage());
        } else if (batches && e.reason() == Reason.NOT_BATCHABLE) {
          batches = false;
          warn("Loading again without batching. " + e.getMessage());
        } else {
          throw e;
        }
      }
    }
  }

  static void warn(String message) {
    System.getLogger("savedmodel.gateway").log(System.Logger.Level.WARNING, message);
  }
}
