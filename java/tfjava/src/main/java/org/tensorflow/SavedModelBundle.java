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
 * Loads a SavedModel, with the installed op libraries that it needs, and calls its signatures. Any
 * number of threads may call it at once.
 *
 * <p>A bundle and its {@link Session} are one hold on the model, and closing either closes it.
 */
public class SavedModelBundle implements AutoCloseable {
  /** A load looks for the meta graph with this tag, unless it is given others. */
  public static final String DEFAULT_TAG = "serve";

  private static final String INIT_KEY = "__saved_model_init_op";

  /** Keeps the parsed meta graph, and a function for each of its signatures. */
  private record Parsed(MetaGraphDef metaGraph, Map<String, SessionFunction> functions) {}

  private final Session session;

  // A program that runs by graph names never pays for parsing the graph.
  private byte @Nullable [] unparsed;
  private volatile @Nullable Parsed parsed;

  private SavedModelBundle(Session session, byte[] metaGraph) {
    this.session = session;
    this.unparsed = metaGraph;
  }

  /**
   * Loads the meta graph that is tagged "serve".
   *
   * @param exportDir the folder that has {@code saved_model.pb}
   * @return a hold on the model, which the caller closes
   */
  public static SavedModelBundle load(String exportDir) {
    return loader(exportDir).load();
  }

  /**
   * Loads the meta graph that has exactly these tags.
   *
   * @param exportDir the folder that has {@code saved_model.pb}
   * @param tags all of its tags, or none for the only meta graph, or else "serve"
   * @return a hold on the model, which the caller closes
   */
  public static SavedModelBundle load(String exportDir, String... tags) {
    return loader(exportDir).withTags(tags).load();
  }

  /**
   * {@return a loader that takes options, and reads nothing until {@link Loader#load}}
   *
   * @param exportDir the folder that has {@code saved_model.pb}
   */
  public static Loader loader(String exportDir) {
    Classpath.check();
    return new Loader(savedmodel.gateway.SavedModelBundle.loader(exportDir));
  }

  /** {@return the model's one session, which runs it by the names in its graph} */
  public Session session() {
    return session;
  }

  /**
   * {@return the meta graph that was loaded} It is parsed when it, or a signature, is first needed.
   */
  public MetaGraphDef metaGraphDef() {
    return parsed().metaGraph;
  }

  /** {@return a new list of the signatures, sorted by key, without that of the init op} */
  public List<Signature> signatures() {
    return functions().stream()
        .map(SessionFunction::signature)
        .filter(signature -> !signature.key().equals(INIT_KEY))
        .collect(Collectors.toCollection(ArrayList::new));
  }

  /**
   * {@return a new list of each signature's function, sorted by key, that of the init op included}
   */
  public List<SessionFunction> functions() {
    return new ArrayList<>(parsed().functions.values());
  }

  /**
   * {@return the function that calls one signature, for as long as the model is open}
   *
   * @param signatureKey the name that the signature was exported under
   * @throws IllegalArgumentException if there is none; the message lists the keys
   */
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

  /**
   * Calls the signature "serving_default", or else the only one.
   *
   * @param arguments a tensor for each of its input keys; any others are ignored
   * @return all of its outputs, sorted by key
   */
  public Result call(Map<String, Tensor> arguments) {
    String key = Signature.DEFAULT_KEY;
    if (!parsed().functions.containsKey(key) && signatures().size() == 1) {
      key = signatures().get(0).key();
    }
    return function(key).call(arguments);
  }

  /**
   * Waits for the calls in flight, and closes the hold on the model. Closing again does nothing.
   */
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

  /** Collects the options of a load. Set them on one thread. */
  public static final class Loader {
    private final savedmodel.gateway.SavedModelBundle.Loader core;

    private Loader(savedmodel.gateway.SavedModelBundle.Loader core) {
      this.core = core.withTags(DEFAULT_TAG);
    }

    /**
     * Chooses a meta graph other than the one tagged "serve".
     *
     * @param tags all of its tags, or none for the only meta graph, or else "serve"
     * @return this loader
     * @throws IllegalArgumentException if a tag is null
     */
    public Loader withTags(String... tags) {
      if (tags == null || Arrays.asList(tags).contains(null)) {
        throw new IllegalArgumentException("Tags must not be null: " + Arrays.toString(tags));
      }
      core.withTags(tags);
      return this;
    }

    /**
     * Merges a session's settings over the defaults. Thread pools belong to the process, so the
     * load refuses a size other than the first model's.
     *
     * @param config the settings, or null for the defaults alone
     * @return this loader
     */
    @SuppressWarnings("exports") // See module-info.java on JSpecify.
    public Loader withConfigProto(@Nullable ConfigProto config) {
      core.withConfigProto(config == null ? new byte[0] : config.toByteArray());
      return this;
    }

    /**
     * Sets the options for restoring the variables and tables. Later runs do not use them.
     *
     * @param options the options, or null for none
     * @return this loader
     */
    @SuppressWarnings("exports") // See module-info.java on JSpecify.
    public Loader withRunOptions(@Nullable RunOptions options) {
      core.withRunOptions(Session.serialized(options));
      return this;
    }

    /**
     * Loads the model with the options set so far. A loader may be used again.
     *
     * @return a hold on the model, which the caller closes
     */
    public synchronized SavedModelBundle load() {
      // The core's loader has one reader of the meta graph, so loads take turns.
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
