package org.tensorflow;

import com.google.protobuf.InvalidProtocolBufferException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.tensorflow.exceptions.TensorFlowException;
import org.tensorflow.proto.ConfigProto;
import org.tensorflow.proto.MetaGraphDef;
import org.tensorflow.proto.RunOptions;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.tfjava.Classpath;

/**
 * A loaded SavedModel, with the installed op libraries that it needs. Any number of threads may
 * call it at once.
 */
public class SavedModelBundle implements AutoCloseable {
  public static final String DEFAULT_TAG = "serve";

  private static final String INIT_KEY = "__saved_model_init_op";

  private record Parsed(MetaGraphDef metaGraph, Map<String, SessionFunction> functions) {}

  private final Session session;

  // A program that runs by graph names never pays for parsing the graph.
  private byte @Nullable [] unparsed;
  private volatile @Nullable Parsed parsed;

  private SavedModelBundle(Session session, byte[] metaGraph) {
    this.session = session;
    this.unparsed = metaGraph;
  }

  /** Loads the meta graph that is tagged "serve". */
  public static SavedModelBundle load(String exportDir) {
    return loader(exportDir).load();
  }

  public static SavedModelBundle load(String exportDir, String... tags) {
    return loader(exportDir).withTags(tags).load();
  }

  public static Loader loader(String exportDir) {
    Classpath.check();
    return new Loader(savedmodel.gateway.SavedModelBundle.loader(exportDir));
  }

  public Session session() {
    return session;
  }

  public MetaGraphDef metaGraphDef() {
    return parsed().metaGraph;
  }

  /** Sorted by key, and without that of the init op, which {@link #functions} has. */
  public List<Signature> signatures() {
    return functions().stream()
        .map(SessionFunction::signature)
        .filter(signature -> !signature.key().equals(INIT_KEY))
        .collect(Collectors.toCollection(ArrayList::new));
  }

  public List<SessionFunction> functions() {
    return new ArrayList<>(parsed().functions.values());
  }

  public SessionFunction function(String signatureKey) {
    SessionFunction function = signatureKey == null ? null : parsed().functions.get(signatureKey);
    if (function == null) {
      throw new IllegalArgumentException(
          String.format(
              "The model has no signature \"%s\". Give function(key) one of these: %s.",
              signatureKey, signatures().stream().map(Signature::key).toList()));
    }
    return function;
  }

  /** Calls the signature "serving_default", else the only one. */
  public Result call(Map<String, Tensor> arguments) {
    String key = Signature.DEFAULT_KEY;
    if (!parsed().functions.containsKey(key) && signatures().size() == 1) {
      key = signatures().get(0).key();
    }
    return function(key).call(arguments);
  }

  /** Waits for the calls in flight, and lets go of the model. Closing again does nothing. */
  @Override
  public void close() {
    session.close();
  }

  private Parsed parsed() {
    return parsed != null ? parsed : parse();
  }

  private synchronized Parsed parse() {
    if (parsed == null) {
      try {
        MetaGraphDef metaGraph = MetaGraphDef.parseFrom(unparsed);
        Map<String, SessionFunction> functions = new TreeMap<>();
        metaGraph
            .getSignatureDefMap()
            .forEach(
                (key, found) -> functions.put(key, session.function(new Signature(key, found))));
        parsed = new Parsed(metaGraph, functions);
        unparsed = null;
      } catch (InvalidProtocolBufferException e) {
        throw new TensorFlowException("The model's MetaGraphDef cannot be parsed.", e);
      }
    }
    return parsed;
  }

  /** The options of a load. */
  public static final class Loader {
    private final savedmodel.gateway.SavedModelBundle.Loader core;

    private Loader(savedmodel.gateway.SavedModelBundle.Loader core) {
      this.core = core.withTags(DEFAULT_TAG);
    }

    /** The meta graph's exact tags, in place of "serve". */
    public Loader withTags(String... tags) {
      if (tags == null || Arrays.asList(tags).contains(null)) {
        throw new IllegalArgumentException("Tags must not be null: " + Arrays.toString(tags));
      }
      core.withTags(tags);
      return this;
    }

    /**
     * Null for none. Thread pools belong to the process: a size other than the first model's is
     * refused.
     */
    @SuppressWarnings("exports") // See module-info.java on JSpecify.
    public Loader withConfigProto(@Nullable ConfigProto config) {
      core.withConfigProto(config == null ? new byte[0] : config.toByteArray());
      return this;
    }

    /** For restoring the variables and tables, not for later runs. Null for none. */
    @SuppressWarnings("exports") // See module-info.java on JSpecify.
    public Loader withRunOptions(@Nullable RunOptions options) {
      core.withRunOptions(Session.serialized(options));
      return this;
    }

    // The core's loader holds one reader at a time.
    public synchronized SavedModelBundle load() {
      AtomicReference<byte[]> metaGraph = new AtomicReference<>();
      try {
        Session session = new Session(core.onMetaGraphDef(metaGraph::set).load());
        return new SavedModelBundle(session, Objects.requireNonNull(metaGraph.getAndSet(null)));
      } catch (GatewayException e) {
        throw Failures.translate(e);
      }
    }
  }
}
