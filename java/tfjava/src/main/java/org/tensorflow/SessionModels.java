package org.tensorflow;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.tensorflow.proto.SignatureDef;

/**
 * Holds the models behind one session. Any thread may call it.
 *
 * <p>There is usually one. A model cannot grow, so a run that names a node which was imported after
 * the session's first run loads the whole graph again. The state of each import stays in the first
 * model that had it.
 */
final class SessionModels {
  private final Graph graph;
  private final byte[] config;
  private final Settings settings;
  private final List<Model> used = new ArrayList<>();
  private volatile @Nullable Model first;

  /** This was loaded ahead of the first run, and so has no state to lose. */
  private @Nullable Model unused;

  private volatile boolean closed;

  /** Loads the graph, unless it is empty or the first run is to decide what is batched. */
  SessionModels(Graph graph, byte[] config, Settings settings) {
    this.graph = graph;
    this.config = config;
    this.settings = settings;
    graph.addSession();
    try {
      if (!settings.batching() && !graph.contents().nodes.isEmpty()) {
        unused = GraphLoader.load(graph, config, settings, null);
      }
    } catch (RuntimeException | Error e) {
      graph.removeSession();
      throw e;
    }
  }

  /** Takes over a loaded SavedModel, whose graph that is. */
  SessionModels(Graph graph, byte[] config, Settings settings, Model loaded) {
    this.graph = graph;
    this.config = config;
    this.settings = settings;
    graph.addSession();
    used.add(loaded);
    first = loaded;
  }

  /**
   * Returns the model for a run.
   *
   * @param newest the last import that has one of the run's nodes
   * @param oldestWithState the first such import that has state, or else any higher number
   * @param signature gives the run's feeds and fetches, or null if such a run cannot be batched
   */
  Model get(int newest, int oldestWithState, Supplier<@Nullable SignatureDef> signature) {
    Model usual = first;
    return usual != null && newest < usual.imports()
        ? usual
        : find(newest, oldestWithState, signature);
  }

  private synchronized Model find(
      int newest, int oldestWithState, Supplier<@Nullable SignatureDef> signature) {
    requireOpen();
    for (Model model : used) {
      if (newest < model.imports()) {
        return model;
      }
      if (oldestWithState < model.imports()) {
        throw new IllegalStateException(
            "The run needs both a GraphDef whose variables or tables this Session already holds,"
                + " and one that was imported later. Import both before the first run, or run them"
                + " separately.");
      }
    }
    Model model = unused;
    unused = null;
    if (model == null || model.imports() < graph.imports()) {
      if (model != null) {
        model.core().close();
      }
      model =
          GraphLoader.load(graph, config, settings, settings.batching() ? signature.get() : null);
    }
    used.add(model);
    first = used.get(0);
    return model;
  }

  void requireOpen() {
    if (closed) {
      throw new IllegalStateException(
          "The model is closed. Load it again, or make a new Session, to run it.");
    }
  }

  /** Waits for the runs in flight. Closing again does nothing. */
  synchronized void close() {
    if (!closed) {
      closed = true;
      Stream.concat(used.stream(), Stream.ofNullable(unused))
          .forEach(model -> model.core().close());
      used.clear();
      first = unused = null;
      graph.removeSession();
    }
  }
}
