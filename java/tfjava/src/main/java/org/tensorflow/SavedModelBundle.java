package org.tensorflow;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.tensorflow.proto.ConfigProto;
import org.tensorflow.proto.MetaGraphDef;
import org.tensorflow.proto.RunOptions;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.tfjava.Classpath;
import savedmodel.gateway.tfjava.LeftOut;

/**
 * Loads a SavedModel, with the installed op libraries that it needs, and calls its signatures. Any
 * number of threads may call it at once.
 *
 * <p>A bundle and its {@link Session} are one reference to the model, and closing either closes it.
 */
public class SavedModelBundle implements AutoCloseable {
  /** A load looks for the meta graph with this tag, unless it is given others. */
  public static final String DEFAULT_TAG = "serve";

  private static final String INIT_KEY = "__saved_model_init_op";

  private final Session session;
  private final LazyMetaGraph metaGraph;
  private volatile @Nullable Map<String, SessionFunction> functions;

  private SavedModelBundle(LazyMetaGraph metaGraph, Session session) {
    this.metaGraph = metaGraph;
    this.session = session;
  }

  /**
   * Loads the meta graph that is tagged "serve".
   *
   * @param exportDir the folder that has {@code saved_model.pb}, as a path or after "file://"
   * @return a reference to the model, which the caller closes
   */
  public static SavedModelBundle load(String exportDir) {
    return loader(exportDir).load();
  }

  /**
   * Loads the meta graph that has exactly these tags.
   *
   * @param exportDir the folder that has {@code saved_model.pb}, as a path or after "file://"
   * @param tags all of its tags, or none for the only meta graph, or else "serve"
   * @return a reference to the model, which the caller closes
   */
  public static SavedModelBundle load(String exportDir, String... tags) {
    return loader(exportDir).withTags(tags).load();
  }

  /**
   * {@return a loader that takes options, and reads nothing until {@link Loader#load}}
   *
   * @param exportDir the folder that has {@code saved_model.pb}, as a path or after "file://"
   */
  public static Loader loader(String exportDir) {
    Classpath.check();
    return new Loader(new ModelPath(exportDir));
  }

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param exportDir ignored
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  @SuppressWarnings("DoNotCallSuggester")
  public static Exporter exporter(String exportDir) {
    throw LeftOut.refusal("SavedModelBundle.exporter");
  }

  /**
   * {@return the model's graph, which is closed with the bundle} Its nodes are described when one
   * is first read.
   */
  public Graph graph() {
    return session.graph();
  }

  /** {@return the model's one session, which runs it by the names in its graph} */
  public Session session() {
    return session;
  }

  /**
   * {@return the meta graph that was loaded} It is parsed when it, or a signature, is first needed.
   */
  public MetaGraphDef metaGraphDef() {
    return metaGraph.get();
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
    return new ArrayList<>(byKey().values());
  }

  /**
   * {@return the function that calls one signature, for as long as the model is open}
   *
   * @param signatureKey the name that the signature was exported under
   * @throws IllegalArgumentException if there is none; the message lists the keys
   */
  public SessionFunction function(String signatureKey) {
    SessionFunction function = signatureKey == null ? null : byKey().get(signatureKey);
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
    if (!byKey().containsKey(key) && signatures().size() == 1) {
      key = signatures().get(0).key();
    }
    return function(key).call(arguments);
  }

  /**
   * Waits for the calls in flight, and closes the reference to the model. Closing again does
   * nothing.
   */
  @Override
  public void close() {
    session.close();
    graph().close();
  }

  private Map<String, SessionFunction> byKey() {
    return functions != null ? functions : makeFunctions();
  }

  private synchronized Map<String, SessionFunction> makeFunctions() {
    if (functions == null) {
      Map<String, SessionFunction> made = new TreeMap<>();
      metaGraphDef()
          .getSignatureDefMap()
          .forEach((key, found) -> made.put(key, session.function(new Signature(key, found))));
      functions = made;
    }
    return functions;
  }

  /** Collects the options of a load. Set them on one thread. */
  public static final class Loader {
    private final ModelPath path;
    private String[] tags = {DEFAULT_TAG};
    private byte[] config = {};
    private byte[] runOptions = {};

    private Loader(ModelPath path) {
      this.path = path;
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
      this.tags = tags.clone();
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
      this.config = Session.serialized(config);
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
      runOptions = Session.serialized(options);
      return this;
    }

    /**
     * Loads the model with the options set so far. A loader may be used again.
     *
     * @return a reference to the model, which the caller closes
     */
    public SavedModelBundle load() {
      Settings settings = Settings.read();
      AtomicReference<byte[]> serialized = new AtomicReference<>();
      savedmodel.gateway.SavedModelBundle core;
      try {
        core = Loads.load(() -> core(settings).onMetaGraphDef(serialized::set), settings, true);
      } catch (GatewayException e) {
        throw path.explain(e);
      }
      LazyMetaGraph meta = new LazyMetaGraph(Objects.requireNonNull(serialized.getAndSet(null)));
      Model model = new Model(core, () -> meta.get().getSaverDef(), 1);
      return new SavedModelBundle(meta, new Session(new Graph(meta), config, settings, model));
    }

    private savedmodel.gateway.SavedModelBundle.Loader core(Settings settings) {
      savedmodel.gateway.SavedModelBundle.Loader core =
          savedmodel.gateway.SavedModelBundle.loader(path.local())
              .withTags(tags)
              .withConfigProto(config)
              .withRunOptions(runOptions);
      return settings.requireTuned() ? core.requireTuned() : core;
    }
  }

  /** Exists so that compiled libraries which mention it link. It has no instance. */
  public static final class Exporter {
    private Exporter() {}
  }
}
