package org.tensorflow;

import java.util.function.Function;
import java.util.function.Supplier;
import org.tensorflow.proto.SaverDef;
import savedmodel.gateway.GatewayException;

/**
 * Writes and reads checkpoints by running the nodes that the model's {@code SaverDef} names.
 * TensorFlow Java runs the same nodes, which is why each library reads what the other wrote.
 *
 * <p>Its calls take turns, since two saves to one prefix would share their temporary files.
 */
final class Saver {
  private static final String SAVE_FAILED =
      "The checkpoint \"%s\" cannot be written. Give a prefix for its files' names, in a local"
          + " folder that exists, can be written to and has room.%n%s";
  private static final String RESTORE_FAILED =
      "The checkpoint \"%s\" cannot be restored. Give the prefix under which this same model was"
          + " saved, without \".index\" or \".data\", and keep all of its files whole.%n%s";

  /** This stands for the saver of a Graph without variables, which succeeds and does nothing. */
  static final SaverDef OF_NOTHING = SaverDef.newBuilder().setFilenameTensorName("none").build();

  private final savedmodel.gateway.Session core;
  private final Supplier<SaverDef> definition;

  Saver(savedmodel.gateway.Session core, Supplier<SaverDef> definition) {
    this.core = core;
    this.definition = definition;
  }

  void save(String prefix) {
    run(SaverDef::getSaveTensorName, prefix, SAVE_FAILED);
  }

  void restore(String prefix) {
    run(SaverDef::getRestoreOpName, prefix, RESTORE_FAILED);
  }

  private synchronized void run(Function<SaverDef, String> step, String prefix, String failure) {
    // TensorFlow would cut the prefix at a NUL, and so could write over another checkpoint.
    if (prefix == null || prefix.indexOf('\0') >= 0) {
      throw new IllegalArgumentException(
          "The prefix is null, or has a NUL in it. Give a path such as \"folder/checkpoint\".");
    }
    SaverDef saver = definition.get();
    if (saver.equals(OF_NOTHING)) {
      return;
    }
    String target = step.apply(saver);
    if (target.isEmpty()) {
      throw new IllegalArgumentException(
          "The model has no saver, because it was exported with no state that a checkpoint holds."
              + " Drop this call, or export the model with its variables.");
    }
    try {
      core.runner().feed(saver.getFilenameTensorName(), prefix).addTarget(target).run();
    } catch (GatewayException e) {
      throw Failures.translate(e, String.format(failure, prefix, e.getMessage()));
    }
  }
}
