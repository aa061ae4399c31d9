package org.tensorflow;

import java.util.function.Supplier;
import org.tensorflow.proto.SaverDef;

/**
 * Pairs a model of the core with what a session needs to run it.
 *
 * @param imports how many of its graph's imports it has
 */
record Model(savedmodel.gateway.SavedModelBundle core, GraphNames names, Saver saver, int imports) {
  Model(savedmodel.gateway.SavedModelBundle core, Supplier<SaverDef> saver, int imports) {
    this(core, new GraphNames(core), new Saver(core.session(), saver), imports);
  }
}
