package org.tensorflow;

import com.google.protobuf.InvalidProtocolBufferException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.tensorflow.exceptions.TFInvalidArgumentException;
import org.tensorflow.exceptions.TensorFlowException;
import org.tensorflow.op.Op;
import org.tensorflow.proto.ConfigProto;
import org.tensorflow.proto.RunMetadata;
import org.tensorflow.proto.RunOptions;
import org.tensorflow.proto.SignatureDef;
import savedmodel.gateway.DataType;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.Trace;

/**
 * Runs a graph by the names of its nodes. Any number of threads may use it at once.
 *
 * <p>Each session has its own variables and tables. That of a {@link SavedModelBundle} is the same
 * reference to the model as the bundle, and closing either closes the model. A session that is
 * never closed is freed when it is collected.
 */
public final class Session implements AutoCloseable {
  private static final int NO_STATE = Integer.MAX_VALUE;

  private final Graph graph;
  private final Settings settings;
  private final SessionModels models;
  private final boolean autoInit;

  /** This is null unless the session is a bundle's. */
  private final @Nullable Model bundled;

  /** The initializers of this many of the graph's imports have been run. */
  private volatile int initialized;

  /**
   * Makes a session, which runs the graph's initializers before its first run.
   *
   * @param graph an open graph, which may get more imports later
   */
  public Session(Graph graph) {
    this(graph, true, null);
  }

  /**
   * Makes a session, which runs the graph's initializers before its first run.
   *
   * @param graph an open graph, which may get more imports later
   * @param config settings to merge over the defaults, or null
   */
  @SuppressWarnings("exports") // See module-info.java on JSpecify.
  public Session(Graph graph, @Nullable ConfigProto config) {
    this(graph, true, config);
  }

  /**
   * Makes a session.
   *
   * @param graph an open graph, which may get more imports later
   * @param autoInit false to refuse runs until {@link #initialize} or {@link #restore} is called
   */
  public Session(Graph graph, boolean autoInit) {
    this(graph, autoInit, null);
  }

  /**
   * Makes a session.
   *
   * @param graph an open graph, which may get more imports later
   * @param autoInit false to refuse runs until {@link #initialize} or {@link #restore} is called
   * @param config settings to merge over the defaults, or null
   */
  @SuppressWarnings("exports") // See module-info.java on JSpecify.
  public Session(Graph graph, boolean autoInit, @Nullable ConfigProto config) {
    this.graph = graph;
    this.autoInit = autoInit;
    settings = Settings.read();
    bundled = null;
    models = new SessionModels(graph, serialized(config), settings);
  }

  /** Makes the session of a SavedModel, which its load has initialized. */
  Session(Graph graph, byte[] config, Settings settings, Model loaded) {
    this.graph = graph;
    this.settings = settings;
    autoInit = false;
    bundled = loaded;
    models = new SessionModels(graph, config, settings, loaded);
    initialized = 1;
  }

  /** {@return the graph that it runs} */
  public Graph graph() {
    return graph;
  }

  /**
   * Runs the initializers that it has not run yet. They are a SavedModel's init ops, and the
   * imported nodes whose names begin with "Init", as those of a graph from TensorFlow Java do. Any
   * other node, such as "init_all_tables", must be run by its name.
   */
  public synchronized void initialize() {
    for (int each = initialized; each < graph.imports(); each++) {
      Runner runner = runner();
      graph.contents().imports.get(each).initializers().forEach(runner::addTarget);
      if (!runner.isEmpty()) {
        runner.runOn(runner.model(), List.of(), false).close();
      }
      initialized = each + 1;
    }
  }

  /**
   * Runs all the initializers, even those that it has run before.
   *
   * @return this session
   */
  public synchronized Session forceInitialize() {
    initialized = 0;
    initialize();
    return this;
  }

  private void ensureInitialized() {
    int done = initialized;
    if (done >= graph.imports()) {
      return;
    }
    if (!autoInit
        && graph.contents().imports.stream()
            .skip(done)
            .anyMatch(each -> !each.initializers().isEmpty())) {
      throw new IllegalStateException(
          "The graph has initializers that this Session has not run. Call initialize() first.");
    }
    initialize();
  }

  /** {@return a new runner, with nothing to feed or fetch yet} */
  public Runner runner() {
    return new Runner();
  }

  /**
   * Runs one node for its effect, with no feeds.
   *
   * @param operation the node's name in the graph; an index after it is ignored
   */
  public void run(String operation) {
    runner().addTarget(operation).run().close();
  }

  /**
   * Runs one node for its effect, with no feeds.
   *
   * @param op a node of this session's graph
   */
  public void run(Op op) {
    runner().addTarget(op).run().close();
  }

  /**
   * Feeds and fetches the tensors that a signature names.
   *
   * @param signature one whose tensors are in this session's graph
   * @param arguments a tensor for each of its input keys; any others are ignored
   * @return all of its outputs, sorted by key
   */
  public Result run(Signature signature, Map<String, Tensor> arguments) {
    return function(signature).call(arguments);
  }

  /**
   * {@return a function that runs the signature in this session}
   *
   * @param signature one whose tensors are in this session's graph, which each call checks
   */
  public SessionFunction function(Signature signature) {
    return new SessionFunction(signature, this);
  }

  /**
   * Writes the model's variables and mutable tables to a checkpoint, over any of that name. Runs on
   * other threads go on meanwhile, so pause those that write state if the values must agree.
   *
   * @param prefix the start of each file's path, such as "folder/checkpoint", in a folder that
   *     exists; it may begin with "file://"
   * @throws IllegalArgumentException if a SavedModel has no saver, having no state
   * @throws IllegalStateException if the model is closed
   */
  public void save(String prefix) {
    whileOpen(
        () -> {
          Saver saver = saver();
          ensureInitialized();
          saver.save(prefix);
        });
  }

  /**
   * Replaces the model's variables and mutable tables with those of a checkpoint. Runs on other
   * threads go on meanwhile, and may see some old values with some new.
   *
   * @param prefix what {@link #save} was given for the same model, here or in TensorFlow Java
   * @throws IllegalArgumentException if a SavedModel has no saver, having no state
   * @throws IllegalStateException if the model is closed
   */
  public void restore(String prefix) {
    int imports = graph.imports();
    whileOpen(() -> saver().restore(prefix));
    initialized = imports; // they would overwrite the restored values
  }

  private Saver saver() {
    requireOpen();
    if (bundled != null) {
      return bundled.saver();
    }
    List<GraphContents.Import> imports = graph.contents().imports;
    var withState =
        IntStream.range(0, imports.size())
            .filter(i -> imports.get(i).hasState())
            .summaryStatistics();
    return models.get(withState.getMax(), withState.getMin(), () -> null).saver();
  }

  /** Lists the graph names behind each signature, as the end of an error message. */
  String listing() {
    return bundled == null ? "" : bundled.names().listing();
  }

  /** Runs a step, and blames its failure on the closing of the model if that has happened. */
  private void whileOpen(Runnable step) {
    try {
      step.run();
    } catch (RuntimeException e) {
      requireOpen();
      throw e;
    }
  }

  /**
   * Waits for the runs in flight, and closes the reference to the model. Closing again does
   * nothing.
   */
  @Override
  public void close() {
    models.close();
  }

  private void requireOpen() {
    models.requireOpen();
  }

  /**
   * Collects the feeds, fetches and targets of a run, on one thread.
   *
   * <p>A name is checked as soon as it is given. An unknown node is an {@link
   * IllegalArgumentException}, and an output that a node lacks is an {@link
   * IndexOutOfBoundsException}.
   */
  public final class Runner {
    private final List<String> feeds = new ArrayList<>();
    private final List<RawTensor> values = new ArrayList<>();
    private final List<String> fetches = new ArrayList<>();
    private final List<String> targets = new ArrayList<>();
    private @Nullable RunOptions options;

    /** These two say which of the graph's imports the run needs, as {@link SessionModels} asks. */
    private int newest;

    private int oldestWithState = NO_STATE;

    private Runner() {}

    /** Returns a SavedModel's own names, which spare it the describing of its graph. */
    private @Nullable GraphNames bundledNames() {
      requireOpen();
      if (bundled == null || graph.imports() > 1) {
        return null;
      }
      oldestWithState = 0;
      return bundled.names();
    }

    private Node include(String name) {
      GraphContents contents = graph.contents();
      Node node = contents.node(GraphNames.nodeOf(name));
      newest = Math.max(newest, node.origin());
      if (contents.imports.get(node.origin()).hasState()) {
        oldestWithState = Math.min(oldestWithState, node.origin());
      }
      return node;
    }

    private String checkedTensor(String name) {
      GraphNames names = bundledNames();
      if (names != null) {
        names.endpoint(name);
      } else {
        int index = GraphNames.indexOf(name);
        include(name).requireOutput(index);
      }
      return name;
    }

    private Operation own(Operation operation) {
      if (operation.env() != graph) {
        throw new IllegalStateException(Graph.notOurs(operation));
      }
      return operation;
    }

    private String nameOf(Output<?> output) {
      return own(output.op()).name() + ":" + output.index();
    }

    /**
     * Gives a tensor of the graph its value. The run refuses a name that is fed twice.
     *
     * @param operation "node" for its first output, or "node:index"
     * @param tensor a value of exactly the graph's type, which is read when the run begins
     * @return this runner
     */
    public Runner feed(String operation, Tensor tensor) {
      RawTensor value = tensor.asRawTensor();
      feeds.add(checkedTensor(operation));
      values.add(value);
      return this;
    }

    /**
     * Gives a tensor of the graph its value.
     *
     * @param operand a tensor of this session's graph
     * @param tensor a value of exactly the graph's type, which is read when the run begins
     * @return this runner
     * @throws IllegalStateException if the operand is another graph's
     */
    public Runner feed(Operand<?> operand, Tensor tensor) {
      return feed(nameOf(operand.asOutput()), tensor);
    }

    /**
     * Gives one output of a node its value, as the name "node:index" does.
     *
     * @param operation the node's name in the graph
     * @param index which of its outputs, from 0
     * @param tensor a value of exactly the graph's type, which is read when the run begins
     * @return this runner
     */
    public Runner feed(String operation, int index, Tensor tensor) {
      return feed(GraphNames.join(operation, index), tensor);
    }

    /**
     * Adds a tensor of the graph to the result, under the name given here. A variable gives its
     * value.
     *
     * @param operation "node" for its first output, or "node:index"
     * @return this runner
     */
    public Runner fetch(String operation) {
      fetches.add(checkedTensor(operation));
      return this;
    }

    /**
     * Adds a tensor of the graph to the result, under the name "node:index".
     *
     * @param output a tensor of this session's graph
     * @return this runner
     * @throws IllegalStateException if it is another graph's
     */
    public Runner fetch(Output<?> output) {
      return fetch(nameOf(output));
    }

    /**
     * Adds a tensor of the graph to the result, under the name "node:index".
     *
     * @param operand a tensor of this session's graph
     * @return this runner
     * @throws IllegalStateException if it is another graph's
     */
    public Runner fetch(Operand<?> operand) {
      return fetch(operand.asOutput());
    }

    /**
     * Adds one output of a node to the result, under the name "node:index".
     *
     * @param operation the node's name in the graph
     * @param index which of its outputs, from 0
     * @return this runner
     */
    public Runner fetch(String operation, int index) {
      return fetch(GraphNames.join(operation, index));
    }

    /**
     * Has a node run for its effect, which adds nothing to the result.
     *
     * @param operation the node's name in the graph; an index after it is ignored
     * @return this runner
     */
    public Runner addTarget(String operation) {
      GraphNames names = bundledNames();
      GraphNames.indexOf(operation); // refuses an index that is no number
      targets.add(names != null ? names.target(operation) : include(operation).name());
      return this;
    }

    /**
     * Has a node run for its effect, which adds nothing to the result.
     *
     * @param operation a node of this session's graph
     * @return this runner
     * @throws IllegalStateException if it is another graph's
     */
    public Runner addTarget(Operation operation) {
      return addTarget(own(operation).name());
    }

    /**
     * Has an op's node run for its effect, which adds nothing to the result.
     *
     * @param op a node or a tensor of this session's graph
     * @return this runner
     * @throws IllegalStateException if it is another graph's
     */
    public Runner addTarget(Op op) {
      return addTarget(op.op());
    }

    /**
     * Replaces the run's options. A run with a timeout takes TensorFlow's pool, even if it asks for
     * the caller's thread.
     *
     * @param options the options, or null for none
     * @return this runner
     */
    @SuppressWarnings("exports") // See module-info.java on JSpecify.
    public Runner setOptions(@Nullable RunOptions options) {
      this.options = options;
      return this;
    }

    /** {@return whether there is no fetch and no target, whatever has been fed} */
    public boolean isEmpty() {
      return fetches.isEmpty() && targets.isEmpty();
    }

    /**
     * Runs the graph, and waits for it to finish.
     *
     * @return the fetches in the order asked
     * @throws IllegalArgumentException if a name is fetched twice
     * @throws IllegalStateException if the model or a fed tensor is closed
     */
    public Result run() {
      return runAs(distinctFetches(), false);
    }

    /**
     * Runs as {@link #run} does, and gives the result TensorFlow's record of the run. That has the
     * time of each op if the options have a trace level. It lacks a tuned model's last engine part,
     * which runs outside TensorFlow.
     *
     * @return the fetches, with {@link Result#getMetadata}
     */
    public Result runAndFetchMetadata() {
      return runAs(distinctFetches(), true);
    }

    private List<String> distinctFetches() {
      if (fetches.size() > 1 && Set.copyOf(fetches).size() < fetches.size()) {
        throw new IllegalArgumentException(
            "A Result holds each name once, but the fetches are "
                + fetches
                + ". Drop the repeats.");
      }
      return List.copyOf(fetches);
    }

    /** Runs the graph, and names the fetches in the result by {@code keys}. */
    Result runAs(List<String> keys, boolean wantsMetadata) {
      requireOpen();
      Model model = model();
      ensureInitialized();
      return runOn(model, keys, wantsMetadata);
    }

    private Model model() {
      return models.get(newest, oldestWithState, this::signature);
    }

    /** Describes this run as a signature, since the core batches only the runs of one. */
    private @Nullable SignatureDef signature() {
      if (feeds.isEmpty() || fetches.isEmpty() || !targets.isEmpty()) {
        return null;
      }
      SignatureDef.Builder signature = SignatureDef.newBuilder();
      feeds.forEach(
          name -> signature.putInputs(name, include(name).info(GraphNames.indexOf(name))));
      fetches.forEach(
          name -> signature.putOutputs(name, include(name).info(GraphNames.indexOf(name))));
      return signature.build();
    }

    private savedmodel.gateway.Session.Runner prepared(Model model) {
      savedmodel.gateway.Session.Runner core = model.core().session().runner();
      List<GraphNames.Endpoint> fed = new ArrayList<>(feeds.size());
      for (int i = 0; i < feeds.size(); i++) {
        fed.add(model.names().endpoint(feeds.get(i)));
        core.feed(fed.get(i).name(), checkedFeed(i, fed));
      }
      for (String fetch : fetches) {
        core.fetch(model.names().endpoint(fetch).name());
      }
      targets.forEach(core::addTarget);
      if (options != null) {
        core.withRunOptions(serialized(options));
      }
      // A run that fetches nothing sets the model up, and may take far longer than a prediction.
      Duration timeout = fetches.isEmpty() ? null : settings.timeout();
      if (timeout != null && (options == null || options.getTimeoutInMs() <= 0)) {
        core.withTimeout(timeout);
      }
      return core;
    }

    private Result runOn(Model model, List<String> keys, boolean wantsMetadata) {
      try {
        savedmodel.gateway.Session.Runner core = prepared(model);
        Trace trace = wantsMetadata ? core.trace() : null;
        savedmodel.gateway.Result outputs = trace == null ? core.run() : trace.result();
        List<Tensor> tensors = new ArrayList<>(keys.size());
        for (int i = 0; i < keys.size(); i++) {
          tensors.add(RawTensor.fromCore(outputs.get(i)));
        }
        return new Result(keys, tensors, Optional.ofNullable(trace).map(this::metadata));
      } catch (GatewayException e) {
        requireOpen();
        throw Failures.translate(e);
      } catch (RuntimeException e) {
        requireOpen();
        throw e;
      }
    }

    private RunMetadata metadata(Trace trace) {
      try {
        RunMetadata all = RunMetadata.parseFrom(trace.runMetadata());
        boolean asksForTimes =
            options != null && options.getTraceLevel() != RunOptions.TraceLevel.NO_TRACE;
        return asksForTimes ? all : all.toBuilder().clearStepStats().build();
      } catch (InvalidProtocolBufferException e) {
        throw new TensorFlowException("TensorFlow's record of the run cannot be read.", e);
      }
    }

    /** Refuses what the core would forgive: it converts numbers, and lets a feed be replaced. */
    private savedmodel.gateway.Tensor checkedFeed(int index, List<GraphNames.Endpoint> fed) {
      String name = feeds.get(index);
      RawTensor value = values.get(index);
      DataType wanted = fed.get(index).type();
      if (wanted == DataType.OTHER) {
        throw new TFInvalidArgumentException(
            "Feed \""
                + name
                + "\" is a handle, such as a variable's, which no tensor can replace."
                + " Feed the node that reads it.");
      }
      if (value.type.core != wanted) {
        throw new TFInvalidArgumentException(
            String.format(
                "Feed \"%s\" wants %s, but got a %s. Make the tensor in the type that it wants.",
                name, wanted.name().toLowerCase(Locale.ROOT), value.type.face.getSimpleName()));
      }
      if (fed.indexOf(fed.get(index)) != index) {
        throw new TFInvalidArgumentException(
            "\"" + name + "\" is fed more than once. Use a new runner for each set of inputs.");
      }
      return value.toCore();
    }
  }

  static byte[] serialized(@Nullable ConfigProto config) {
    return config == null ? new byte[0] : config.toByteArray();
  }

  /**
   * Serializes options for the core. TensorFlow ignores a timeout on the caller's thread, so a run
   * that asks for both takes the pool instead.
   */
  static byte[] serialized(@Nullable RunOptions options) {
    if (options == null) {
      return new byte[0];
    }
    boolean clash = options.getTimeoutInMs() > 0 && options.getInterOpThreadPool() == -1;
    return (clash ? options.toBuilder().clearInterOpThreadPool().build() : options).toByteArray();
  }
}
