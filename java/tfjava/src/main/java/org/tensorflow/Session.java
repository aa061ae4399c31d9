package org.tensorflow;

import com.google.protobuf.InvalidProtocolBufferException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.tensorflow.exceptions.TFInvalidArgumentException;
import org.tensorflow.exceptions.TensorFlowException;
import org.tensorflow.proto.RunMetadata;
import org.tensorflow.proto.RunOptions;
import savedmodel.gateway.DataType;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.Trace;

/**
 * Runs a loaded model by the names in its graph. Any number of threads may use it at once.
 *
 * <p>It is the same hold on the model as its {@link SavedModelBundle}, and closing either closes
 * it.
 */
public final class Session implements AutoCloseable {
  final GraphNames names;
  private final savedmodel.gateway.SavedModelBundle model;
  private final Saver saver;
  private volatile boolean closed;

  Session(savedmodel.gateway.SavedModelBundle model, LazyMetaGraph metaGraph) {
    this.saver = new Saver(model.session(), metaGraph);
    this.model = model;
    this.names = new GraphNames(model);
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
   * @throws IllegalArgumentException if the model has no saver, having no state
   * @throws IllegalStateException if the model is closed
   */
  public void save(String prefix) {
    whileOpen(() -> saver.save(prefix));
  }

  /**
   * Replaces the model's variables and mutable tables with those of a checkpoint. Runs on other
   * threads go on meanwhile, and may see some old values with some new.
   *
   * @param prefix what {@link #save} was given for the same model, here or in TensorFlow Java
   * @throws IllegalArgumentException if the model has no saver, having no state
   * @throws IllegalStateException if the model is closed
   */
  public void restore(String prefix) {
    whileOpen(() -> saver.restore(prefix));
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
    closed = true;
    model.close();
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("The model is closed. Load it again to run it.");
    }
  }

  /**
   * Collects the feeds, fetches and targets of a run, on one thread.
   *
   * <p>A name is checked as soon as it is given. An unknown node is an {@link
   * IllegalArgumentException}, and an output that a node lacks is an {@link
   * IndexOutOfBoundsException}.
   */
  public final class Runner {
    private final savedmodel.gateway.Session.Runner core = model.session().runner();
    private final List<String> feeds = new ArrayList<>();
    private final List<GraphNames.Endpoint> fed = new ArrayList<>();
    private final List<RawTensor> values = new ArrayList<>();
    private final List<String> fetches = new ArrayList<>();
    private boolean hasTarget;
    private boolean asksForTimes;

    private Runner() {}

    /**
     * Gives a tensor of the graph its value. The run refuses a name that is fed twice.
     *
     * @param operation "node" for its first output, or "node:index"
     * @param tensor a value of exactly the graph's type, which is read when the run begins
     * @return this runner
     */
    public Runner feed(String operation, Tensor tensor) {
      requireOpen();
      GraphNames.Endpoint endpoint = names.endpoint(operation);
      values.add(tensor.asRawTensor());
      fed.add(endpoint);
      feeds.add(operation);
      return this;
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
      return feed(names.join(operation, index), tensor);
    }

    /**
     * Adds a tensor of the graph to the result, under the name given here. A variable gives its
     * value.
     *
     * @param operation "node" for its first output, or "node:index"
     * @return this runner
     */
    public Runner fetch(String operation) {
      requireOpen();
      core.fetch(names.endpoint(operation).name());
      fetches.add(operation);
      return this;
    }

    /**
     * Adds one output of a node to the result, under the name "node:index".
     *
     * @param operation the node's name in the graph
     * @param index which of its outputs, from 0
     * @return this runner
     */
    public Runner fetch(String operation, int index) {
      return fetch(names.join(operation, index));
    }

    /**
     * Has a node run for its effect, which adds nothing to the result.
     *
     * @param operation the node's name in the graph; an index after it is ignored
     * @return this runner
     */
    public Runner addTarget(String operation) {
      requireOpen();
      core.addTarget(names.target(operation));
      hasTarget = true;
      return this;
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
      core.withRunOptions(serialized(options));
      asksForTimes = options != null && options.getTraceLevel() != RunOptions.TraceLevel.NO_TRACE;
      return this;
    }

    /** {@return whether there is no fetch and no target, whatever has been fed} */
    public boolean isEmpty() {
      return fetches.isEmpty() && !hasTarget;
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
      try {
        for (int i = 0; i < feeds.size(); i++) {
          core.feed(fed.get(i).name(), checkedFeed(i));
        }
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
      }
    }

    private RunMetadata metadata(Trace trace) {
      try {
        RunMetadata all = RunMetadata.parseFrom(trace.runMetadata());
        return asksForTimes ? all : all.toBuilder().clearStepStats().build();
      } catch (InvalidProtocolBufferException e) {
        throw new TensorFlowException("TensorFlow's record of the run cannot be read.", e);
      }
    }

    /** Refuses what the core would forgive: it converts numbers, and lets a feed be replaced. */
    private savedmodel.gateway.Tensor checkedFeed(int index) {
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
