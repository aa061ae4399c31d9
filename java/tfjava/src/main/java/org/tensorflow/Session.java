package org.tensorflow;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.tensorflow.exceptions.TFInvalidArgumentException;
import org.tensorflow.proto.RunOptions;
import savedmodel.gateway.DataType;
import savedmodel.gateway.GatewayException;

/** Runs a loaded model by the names in its graph. Safe to share between threads. */
public final class Session implements AutoCloseable {
  final GraphNames names;
  private final savedmodel.gateway.SavedModelBundle model;
  private volatile boolean closed;

  Session(savedmodel.gateway.SavedModelBundle model) {
    this.model = model;
    this.names = new GraphNames(model);
  }

  public Runner runner() {
    return new Runner();
  }

  /** Runs one node for its effect. */
  public void run(String operation) {
    runner().addTarget(operation).run().close();
  }

  public Result run(Signature signature, Map<String, Tensor> arguments) {
    return function(signature).call(arguments);
  }

  public SessionFunction function(Signature signature) {
    return new SessionFunction(signature, this);
  }

  /** Waits for the runs in flight, and lets go of the model. Closing again does nothing. */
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

  /** Collects the feeds, fetches and targets of a run, on one thread. */
  public final class Runner {
    private final savedmodel.gateway.Session.Runner core = model.session().runner();
    private final List<String> feeds = new ArrayList<>();
    private final List<RawTensor> values = new ArrayList<>();
    private final List<String> fetches = new ArrayList<>();
    private boolean hasTarget;

    private Runner() {}

    /** The name is "node" or "node:index". The tensor is read when the run begins. */
    public Runner feed(String operation, Tensor tensor) {
      requireOpen();
      names.typeOf(operation);
      values.add(tensor.asRawTensor());
      feeds.add(operation);
      return this;
    }

    public Runner feed(String operation, int index, Tensor tensor) {
      return feed(operation + ":" + index, tensor);
    }

    public Runner fetch(String operation) {
      requireOpen();
      names.typeOf(operation);
      core.fetch(operation);
      fetches.add(operation);
      return this;
    }

    public Runner fetch(String operation, int index) {
      return fetch(operation + ":" + index);
    }

    /** A node to run for its effect. */
    public Runner addTarget(String operation) {
      requireOpen();
      names.requireNode(operation);
      core.addTarget(operation);
      hasTarget = true;
      return this;
    }

    /** Null for none. */
    @SuppressWarnings("exports") // See module-info.java on JSpecify.
    public Runner setOptions(@Nullable RunOptions options) {
      core.withRunOptions(serialized(options));
      return this;
    }

    /** Whether there is nothing to run. */
    public boolean isEmpty() {
      return fetches.isEmpty() && !hasTarget;
    }

    /** Returns the fetches in the order asked. */
    public Result run() {
      if (fetches.size() > 1 && Set.copyOf(fetches).size() < fetches.size()) {
        throw new IllegalArgumentException(
            "A Result holds each name once, but the fetches are "
                + fetches
                + ". Drop the repeats.");
      }
      return runAs(List.copyOf(fetches));
    }

    /** {@code keys} name the fetches in the result. */
    Result runAs(List<String> keys) {
      try {
        for (int i = 0; i < feeds.size(); i++) {
          core.feed(feeds.get(i), checkedFeed(i));
        }
        savedmodel.gateway.Result outputs = core.run();
        List<Tensor> tensors = new ArrayList<>(keys.size());
        for (int i = 0; i < keys.size(); i++) {
          tensors.add(RawTensor.fromCore(outputs.get(i)));
        }
        return new Result(keys, tensors);
      } catch (GatewayException e) {
        requireOpen();
        throw Failures.translate(e);
      }
    }

    /** Refuses what the core would forgive: it converts numbers, and lets a feed be replaced. */
    private savedmodel.gateway.Tensor checkedFeed(int index) {
      String name = feeds.get(index);
      RawTensor value = values.get(index);
      DataType wanted = names.typeOf(name);
      if (value.type.core != wanted) {
        throw new TFInvalidArgumentException(
            String.format(
                "Feed \"%s\" wants %s, but got a %s. Make the tensor in the type that it wants.",
                name, wanted.name().toLowerCase(Locale.ROOT), value.type.face.getSimpleName()));
      }
      if (feeds.indexOf(name) != index) {
        throw new TFInvalidArgumentException(
            "\"" + name + "\" is fed more than once. Use a new runner for each set of inputs.");
      }
      return value.toCore();
    }
  }

  /** TensorFlow ignores a timeout on the caller's thread, so a timeout takes the pool instead. */
  static byte[] serialized(@Nullable RunOptions options) {
    if (options == null) {
      return new byte[0];
    }
    boolean clash = options.getTimeoutInMs() > 0 && options.getInterOpThreadPool() == -1;
    return (clash ? options.toBuilder().clearInterOpThreadPool().build() : options).toByteArray();
  }
}
