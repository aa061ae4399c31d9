package org.tensorflow;

import java.util.Iterator;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.tensorflow.op.Scope;
import org.tensorflow.proto.GraphDef;
import org.tensorflow.proto.MetaGraphDef;
import org.tensorflow.proto.SaverDef;
import savedmodel.gateway.tfjava.Classpath;
import savedmodel.gateway.tfjava.LeftOut;

/**
 * Holds imported GraphDefs, for a {@link Session} to run. Any number of threads may use it at once.
 *
 * <p>It lies on the Java heap, and holds nothing native. Ops cannot be added to it one by one.
 */
@SuppressWarnings("DoNotCallSuggester") // Error Prone's annotation would be a dependency.
public final class Graph implements ExecutionEnvironment, AutoCloseable {
  /** This is null unless the graph is a SavedModel's, and once it is no longer needed. */
  private volatile @Nullable LazyMetaGraph loaded;

  /** This is null until a SavedModel's graph is first read, and once it is no longer needed. */
  private volatile @Nullable GraphContents contents;

  private volatile boolean closed;
  private int sessions;

  /** Makes an empty graph. */
  public Graph() {
    Classpath.check();
    Protobuf.check();
    contents = GraphContents.EMPTY;
  }

  Graph(LazyMetaGraph loaded) {
    this.loaded = loaded;
  }

  /**
   * Adds a GraphDef's nodes, and loads the installed op libraries that they need.
   *
   * @param graphDef nodes whose names this graph does not have yet
   * @throws IllegalArgumentException if TensorFlow refuses it, which leaves this graph as it was
   */
  public void importGraphDef(GraphDef graphDef) throws IllegalArgumentException {
    importGraphDef(graphDef, "");
  }

  /**
   * Adds a GraphDef's nodes under a prefix, and loads the installed op libraries that they need.
   *
   * @param graphDef the nodes
   * @param prefix what to put, with a slash, before each name; or an empty string
   * @throws IllegalArgumentException if TensorFlow refuses it, which leaves this graph as it was
   */
  public synchronized void importGraphDef(GraphDef graphDef, String prefix)
      throws IllegalArgumentException {
    if (graphDef == null || prefix == null || prefix.indexOf('\0') >= 0) {
      throw new IllegalArgumentException(
          "Give importGraphDef a GraphDef that is not null, and a prefix such as \"\" or \"a\".");
    }
    contents = openContents().with(graphDef, prefix);
  }

  /** {@return all of its nodes and functions, with the defaults of their attributes filled in} */
  public GraphDef toGraphDef() {
    return openContents().definition;
  }

  /**
   * {@return the node of that name, or null if there is none}
   *
   * @param name a name without an index
   */
  @SuppressWarnings("exports") // See module-info.java on JSpecify.
  public @Nullable GraphOperation operation(String name) {
    return openContents().nodes.containsKey(name) ? new GraphOperation(this, name) : null;
  }

  /**
   * {@return the node of that name}
   *
   * @param name a name without an index
   * @throws IllegalArgumentException if there is none
   */
  public GraphOperation operationOrThrow(String name) {
    return new GraphOperation(this, openContents().node(name).name());
  }

  /**
   * {@return an output of a node, or null if there is no such node}
   *
   * @param output "node" for its first output, or "node:index"
   */
  @SuppressWarnings("exports") // See module-info.java on JSpecify.
  public @Nullable Output<?> output(String output) {
    GraphOperation node = output.endsWith(":") ? null : operation(GraphNames.nodeOf(output));
    return node == null ? null : new Output<>(node, GraphNames.indexOf(output));
  }

  /**
   * {@return an output of a node}
   *
   * @param output "node" for its first output, or "node:index"
   * @throws IllegalArgumentException if there is no such node
   */
  public Output<?> outputOrThrow(String output) {
    return new Output<>(operationOrThrow(GraphNames.nodeOf(output)), GraphNames.indexOf(output));
  }

  /** {@return the nodes that it has now} */
  public Iterator<GraphOperation> operations() {
    return openContents().nodes.keySet().stream()
        .map(name -> new GraphOperation(this, name))
        .iterator();
  }

  @Override
  public Types environmentType() {
    return Types.GRAPH;
  }

  @Override
  public void checkInput(Operation input) {
    if (input.env() != this) {
      throw new IllegalArgumentException(notOurs(input));
    }
  }

  static String notOurs(Operation operation) {
    return operation + " belongs to another Graph. Look its name up in this one.";
  }

  @Override
  public boolean isInitializer(Operation op) {
    return op.env() == this
        && openContents().imports.stream()
            .anyMatch(each -> each.initializers().contains(op.name()));
  }

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param type ignored
   * @param name ignored
   * @param scope ignored
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  @Override
  public GraphOperationBuilder opBuilder(String type, String name, Scope scope) {
    throw LeftOut.refusal("Graph.opBuilder");
  }

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param y ignored
   * @param x ignored
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  public Output<?>[] addGradients(Output<?> y, Output<?>[] x) {
    throw LeftOut.refusal("Graph.addGradients");
  }

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param prefix ignored
   * @param y ignored
   * @param x ignored
   * @param dx ignored
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  public Output<?>[] addGradients(String prefix, Output<?>[] y, Output<?>[] x, Output<?>[] dx) {
    throw LeftOut.refusal("Graph.addGradients");
  }

  /**
   * {@inheritDoc}
   *
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  @Override
  public Scope baseScope() {
    throw LeftOut.refusal("Graph.baseScope");
  }

  /**
   * {@inheritDoc}
   *
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  @Override
  public void attachFunction(ConcreteFunction function) {
    throw LeftOut.refusal("Graph.attachFunction");
  }

  /**
   * Bars further use of the graph. Its open sessions go on working, and its memory is freed once
   * they are closed. Closing again does nothing.
   */
  @Override
  public synchronized void close() {
    closed = true;
    dropIfUnused();
  }

  void requireOpen() {
    if (closed) {
      throw closedError();
    }
  }

  private static IllegalStateException closedError() {
    return new IllegalStateException("The Graph is closed. Close it only after its last use.");
  }

  GraphContents openContents() {
    requireOpen();
    return contents();
  }

  /** Returns the contents to a session, which may outlast the closing of the graph. */
  GraphContents contents() {
    GraphContents known = contents;
    return known != null ? known : describe();
  }

  private synchronized GraphContents describe() {
    if (contents == null) {
      LazyMetaGraph meta = loaded;
      if (meta == null) {
        throw closedError();
      }
      contents = GraphContents.of(meta.get());
    }
    return contents;
  }

  /** Counts the imports, of which a SavedModel's graph is the first, without reading that. */
  int imports() {
    GraphContents known = contents;
    return known == null ? 1 : known.imports.size();
  }

  /** Returns the saver that the graph's SavedModel names, if it has one. */
  Optional<SaverDef> declaredSaver() {
    return Optional.ofNullable(loaded)
        .map(LazyMetaGraph::get)
        .filter(MetaGraphDef::hasSaverDef)
        .map(MetaGraphDef::getSaverDef);
  }

  synchronized void addSession() {
    requireOpen();
    sessions++;
  }

  synchronized void removeSession() {
    sessions--;
    dropIfUnused();
  }

  private void dropIfUnused() {
    if (closed && sessions == 0) {
      loaded = null;
      contents = null;
    }
  }
}
