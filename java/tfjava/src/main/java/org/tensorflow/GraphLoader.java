package org.tensorflow;

import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.tensorflow.proto.CollectionDef;
import org.tensorflow.proto.MetaGraphDef;
import org.tensorflow.proto.SavedModel;
import org.tensorflow.proto.SaverDef;
import org.tensorflow.proto.SignatureDef;
import org.tensorflow.proto.VariableDef;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.GraphImport;

/**
 * Loads a graph's contents with the core's loader, as a SavedModel that has no checkpoint. As in
 * TensorFlow Java, the load runs nothing: tables and variables stay empty until a run fills them.
 */
final class GraphLoader {
  /** {@code SavedModel.is_imported} in Python looks for this. */
  private static final String MARK = "gateway: imported GraphDef";

  private GraphLoader() {}

  /** Loads the graph. Only runs of the signature, if there is one, can be batched. */
  static Model load(
      Graph graph, byte[] config, Settings settings, @Nullable SignatureDef signature) {
    GraphContents contents = graph.contents();
    MetaGraphDef.Builder meta = MetaGraphDef.newBuilder().setGraphDef(contents.definition);
    meta.getMetaInfoDefBuilder().setMetaGraphVersion(MARK);
    if (signature != null) {
      meta.putSignatureDef(Signature.DEFAULT_KEY, signature);
    }
    if (signature == null && settings.batching()) {
      Loads.warn(
          "A Session on a Graph runs unbatched, because its first run has a target, or lacks a feed"
              + " or a fetch. To batch it, load it as a SavedModel, such as `gateway sign`"
              + " writes.");
    }
    Optional<SaverDef> own = graph.declaredSaver().or(() -> conventionalSaver(contents));
    own.ifPresent(meta::setSaverDef);
    CollectionDef variables = variables(contents);
    boolean needsSaver = own.isEmpty() && variables.hasBytesList();
    if (needsSaver) {
      meta.putCollectionDef("variables", variables); // for which the load adds a saver
    }
    SavedModel wrapped = SavedModel.newBuilder().addMetaGraphs(meta).build();
    AtomicReference<byte[]> repaired = new AtomicReference<>();
    try {
      savedmodel.gateway.SavedModelBundle core =
          Loads.load(
              () -> {
                var loader = GraphImport.loader(wrapped::writeTo).withConfigProto(config);
                return needsSaver ? loader.onMetaGraphDef(repaired::set) : loader;
              },
              settings,
              signature != null);
      SaverDef saver =
          needsSaver
              ? new LazyMetaGraph(Objects.requireNonNull(repaired.getAndSet(null)))
                  .get()
                  .getSaverDef()
              : own.orElse(Saver.OF_NOTHING);
      return new Model(core, () -> saver, contents.imports.size());
    } catch (GatewayException e) {
      throw Failures.translate(e);
    }
  }

  /** Finds the saver of TensorFlow Java or of {@code tf.compat.v1.train.Saver} by its names. */
  private static Optional<SaverDef> conventionalSaver(GraphContents contents) {
    String save = "save/control_dependency";
    String restore = "save/restore_all";
    if (!contents.nodes.containsKey(save) || !contents.nodes.containsKey(restore)) {
      return Optional.empty();
    }
    return Stream.of("save/filename", "save/Const")
        .filter(contents.nodes::containsKey)
        .findFirst()
        .map(
            prefix ->
                SaverDef.newBuilder()
                    .setFilenameTensorName(prefix + ":0")
                    .setSaveTensorName(save)
                    .setRestoreOpName(restore)
                    .build());
  }

  /**
   * Lists the variables to save. TensorFlow Java's checkpoints hold only reference variables, so
   * resource variables are listed only where there are no others.
   */
  private static CollectionDef variables(GraphContents contents) {
    CollectionDef.Builder found = CollectionDef.newBuilder();
    for (String op : List.of("VariableV2", "VarHandleOp")) {
      for (Node node : contents.nodes.values()) {
        if (node.definition().getOp().equals(op)) {
          VariableDef variable =
              VariableDef.newBuilder().setVariableName(node.name() + ":0").build();
          found.getBytesListBuilder().addValue(variable.toByteString());
        }
      }
      if (found.hasBytesList()) {
        break;
      }
    }
    return found.build();
  }
}
