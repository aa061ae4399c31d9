package savedmodel.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.jfr.Recorder;
import savedmodel.gateway.internal.jni.Hold;
import savedmodel.gateway.internal.load.FileNames;
import savedmodel.gateway.internal.load.ModelSource;
import savedmodel.gateway.internal.load.OpPacks;

/**
 * Runs a loaded SavedModel. Any number of threads may call it at once. It has one hold on the
 * model, which ends when it is closed, or when it and all that came from it have been collected.
 *
 * <pre>{@code
 * try (SavedModelBundle model = SavedModelBundle.load("tokenizer")) {
 *   model.call(Map.of("text", List.of("a b c"))).get("output_0").toList();
 * }
 * }</pre>
 *
 * <p>The first load starts Python inside this process, which finds the custom op libraries that a
 * model needs. Calls do not go through Python. Every failure is a {@link GatewayException}.
 */
public final class SavedModelBundle implements AutoCloseable {
  static {
    Packet.rehearse();
  }

  final Versions versions;
  private final Map<String, SessionFunction> functions = new ConcurrentHashMap<>();
  private final SessionFunction defaultFunction;
  private final Session session;

  /** Takes over the model that {@code of_model} in {@code gateway/_java/describe.py} describes. */
  SavedModelBundle(Wire model) {
    this(new Versions(model));
  }

  private SavedModelBundle(Versions versions) {
    this.versions = versions;
    defaultFunction = new SessionFunction(versions, null, 0);
    defaultFunction.rehearse();
    session = new Session(versions);
  }

  /** {@code gateway.jvm.export} calls this by reflection. */
  static SavedModelBundle adopt(byte[] described) {
    Host.bind();
    Wire model = Wire.decode(described);
    if (model.has("version")) {
      return new SavedModelBundle(model);
    }
    Hold hold = new Hold(model.get("hold").number());
    return new SavedModelBundle(new Versions(hold, new Rollout(hold.id)));
  }

  /**
   * Loads a model, and the installed op libraries that it needs.
   *
   * @param path its folder, the parent of its version folders, a zip or tar archive of either, or
   *     "classpath:" and the name of a resource that is any of these
   * @param tags the meta graph's exact tags; by default the only meta graph, else "serve"
   * @return the model, for the caller to close
   */
  public static SavedModelBundle load(String path, String... tags) {
    return loader(path).withTags(tags).load();
  }

  /**
   * Loads a model from a path on any file system.
   *
   * @param path its folder, the parent of its version folders, or a zip or tar archive of either
   * @param tags the meta graph's exact tags; by default the only meta graph, else "serve"
   * @return the model, for the caller to close
   */
  public static SavedModelBundle load(Path path, String... tags) {
    return loader(path).withTags(tags).load();
  }

  /**
   * Serves the newest version in a folder, and follows the versions as they come and go. A new one
   * is loaded and warmed while the old one serves. One that cannot be loaded is rejected, and
   * {@link #status} says why.
   *
   * @param folder a local folder whose sub-folders have numbers for names
   * @param tags the meta graph's exact tags; by default the only meta graph, else "serve"
   * @return the model, for the caller to close
   */
  public static SavedModelBundle watch(String folder, String... tags) {
    return loader(folder).withTags(tags).watch();
  }

  /**
   * Watches a folder, as {@link #watch(String, String...)} does.
   *
   * @param folder a local folder whose sub-folders have numbers for names
   * @param tags the meta graph's exact tags; by default the only meta graph, else "serve"
   * @return the model, for the caller to close
   */
  public static SavedModelBundle watch(Path folder, String... tags) {
    return loader(folder).withTags(tags).watch();
  }

  /**
   * Begins a load or a watch that has options.
   *
   * @param path what {@link #load(String, String...)} takes
   * @return a loader, which reads nothing until it is asked to load
   */
  public static Loader loader(String path) {
    Objects.requireNonNull(path, "path");
    return new Loader(path, () -> ModelSource.open(path));
  }

  /**
   * Begins a load or a watch that has options, from a path on any file system.
   *
   * @param path what {@link #load(Path, String...)} takes
   * @return a loader, which reads nothing until it is asked to load
   */
  public static Loader loader(Path path) {
    Objects.requireNonNull(path, "path");
    return new Loader(path.toString(), () -> ModelSource.open(path));
  }

  /**
   * Loads an op library for the life of the process. Loading it again, or a copy, does nothing.
   * Libraries of installed packages need no such call.
   *
   * @param path its .so file
   * @return the library's ops, as a serialized {@code OpList}
   */
  public static byte[] loadLibrary(String path) {
    return Host.request("load_library", Map.of("path", path)).get("op_list").bytes();
  }

  /** {@return the signatures of the version that it serves now, sorted by key} */
  public List<Signature> signatures() {
    return List.copyOf(versions.latest().signatures.values());
  }

  /** {@return the number of the version folder that it serves now, if it came from one} */
  public OptionalLong version() {
    return versions.latest().number;
  }

  /**
   * Finds a signature to call.
   *
   * @param key the signature's key
   * @return the same function each time
   * @throws GatewayException with the keys that there are, if this is not one
   */
  public SessionFunction function(String key) {
    SessionFunction function = functions.get(Objects.requireNonNull(key, "key"));
    if (function == null) {
      function = new SessionFunction(versions, key, 0);
      if (!versions.known().signatures.containsKey(key)) {
        Objects.requireNonNull(function.signature()); // refuses, unless a newer version has it
      }
      functions.put(key, function);
    }
    return function;
  }

  /**
   * Calls the signature "serving_default", else the only one.
   *
   * @param inputs the values by name, as {@link SessionFunction#call(Map)} takes them
   * @return the outputs
   */
  public Result call(Map<String, ?> inputs) {
    return defaultFunction.call(inputs);
  }

  /**
   * Begins a call of the signature "serving_default", else the only one.
   *
   * @param inputs the values by name, as {@link SessionFunction#call(Map)} takes them
   * @return a future, as {@link SessionFunction#callAsync(Map)} describes
   */
  public CompletableFuture<Result> callAsync(Map<String, ?> inputs) {
    return defaultFunction.callAsync(inputs);
  }

  /** {@return the way to run this model by the names in its graph} */
  public Session session() {
    return session;
  }

  /**
   * {@return what is served and since when, and for a watch what is loading or was rejected} It
   * waits neither for a load nor for Python.
   */
  public ModelStatus status() {
    return versions.rollout == null ? versions.known().status() : versions.rollout.status();
  }

  /**
   * Adds a listener for each later swap and rejection. Listeners are told in order, on a daemon
   * thread that holds up neither calls nor the watch. A model that is not watched has no events.
   *
   * @param listener what to tell
   */
  public void addListener(Consumer<RolloutEvent> listener) {
    Objects.requireNonNull(listener, "listener");
    if (versions.rollout != null) {
      versions.rollout.listeners.add(listener);
    }
  }

  /**
   * Serves one version of a watched model, whichever others there are or come. It returns once that
   * is served.
   *
   * @param version the number of its folder
   * @throws GatewayException if it cannot be served, in which case the earlier pin stays
   */
  public void pin(long version) {
    rollout().order(OptionalLong.of(version));
  }

  /**
   * Pins the older version that was served last, else the newest older one, as {@link #pin} does.
   *
   * @return that version
   */
  public long rollBack() {
    return rollout().rollBack();
  }

  /** Follows the folder again, and returns once the newest version that passes is served. */
  public void unpin() {
    rollout().order(OptionalLong.empty());
  }

  private Rollout rollout() {
    if (versions.rollout == null) {
      throw new GatewayException(
          StatusCode.FAILED_PRECONDITION,
          "The model is not watched, so it has only one version. Watch the parent of its version"
              + " folders.");
    }
    return versions.rollout;
  }

  /**
   * Writes a whole SavedModel, with the variables and mutable tables as they are now. The graph and
   * the assets are copied from where the model was loaded, so they must still be there. Calls that
   * write state wait while it is written, and other calls go on.
   *
   * @param folder a local folder, which appears, or replaces an earlier model, in one step
   * @throws GatewayException if calls have written state that the copy would lack
   */
  public void save(String folder) {
    save(folder.getBytes(UTF_8), false);
  }

  /**
   * Writes a whole SavedModel, as {@link #save(String)} does.
   *
   * @param folder a local folder, which appears, or replaces an earlier model, in one step
   */
  public void save(Path folder) {
    save(local(folder), false);
  }

  /**
   * Saves as {@link #save(String)} does, even if calls have written state that a SavedModel cannot
   * keep, such as a local variable or a queue. The copy starts that state afresh.
   *
   * @param folder a local folder, which appears, or replaces an earlier model, in one step
   */
  public void savePartial(Path folder) {
    save(local(folder), true);
  }

  private static byte[] local(Path folder) {
    if (!folder.getFileSystem().equals(FileSystems.getDefault())) {
      throw GatewayException.invalid(
          "\"" + folder.toUri() + "\" is not a local folder. Write to one, and then copy it.");
    }
    return FileNames.bytes(folder);
  }

  private void save(byte[] folder, boolean isPartial) {
    versions.run(version -> version.save(folder, isPartial));
  }

  /**
   * Waits for the calls in flight, async and abandoned ones too, and lets go of the model. Closing
   * again does nothing.
   */
  @Override
  public void close() {
    Rollout rollout = versions.rollout;
    if (rollout != null) {
      rollout.listeners.fetch();
    }
    versions.hold.close();
    if (rollout != null) {
      rollout.stop();
    }
  }

  @Override
  public String toString() {
    Version known = versions.known();
    return "SavedModelBundle(" + known.name + ", signatures " + known.signatures.keySet() + ")";
  }

  /** Collects the options of a load, on one thread. It may load any number of models. */
  public static final class Loader {
    private final String given;
    private final Supplier<ModelSource.Local> source;
    private final List<String> libraries = new ArrayList<>();
    private List<String> tags = List.of();
    private boolean allowModelLibraries;
    private byte[] config = {};
    private byte[] runOptions = {};
    private @Nullable Consumer<byte[]> metaGraphReader;
    private RunOn runOn = RunOn.AUTO;
    private boolean warmUp = true;
    private boolean readOnlyWarmUp = true;
    private Duration pollInterval = Duration.ofSeconds(1);
    private final List<Consumer<SavedModelBundle>> checks = new ArrayList<>();
    private boolean requiresCompatible = true;
    private boolean unloadsFirst;

    /** These options are sent only if they were set, and Python checks them. */
    private final Map<String, Object> ifSet = new HashMap<>();

    private Loader(String given, Supplier<ModelSource.Local> source) {
      this.given = given;
      this.source = source;
    }

    /**
     * Chooses the meta graph. If there is none tagged "serve", the default is the one with no tags,
     * which the single tag "" always asks for.
     *
     * @param tags the meta graph's exact tags; by default the only meta graph, else "serve"
     * @return this loader
     */
    public Loader withTags(String... tags) {
      this.tags = List.of(tags);
      return this;
    }

    /**
     * Adds op libraries to load first, for ops that no installed package provides.
     *
     * @param paths their .so files
     * @return this loader
     */
    public Loader withLibraries(String... paths) {
      libraries.addAll(List.of(paths));
      return this;
    }

    /**
     * Says whether op libraries inside the model's folder may be run. They are native code, so by
     * default they are not.
     *
     * @param allow true if the model is trusted
     * @return this loader
     */
    public Loader allowModelLibraries(boolean allow) {
      allowModelLibraries = allow;
      return this;
    }

    /**
     * Configures the session. Thread pools belong to the process: a size other than the first
     * model's is refused.
     *
     * @param config a serialized {@code ConfigProto}, to merge over the defaults
     * @return this loader
     */
    public Loader withConfigProto(byte[] config) {
      this.config = config.clone();
      return this;
    }

    /**
     * Sets the options for restoring the variables and tables. Calls have their own.
     *
     * @param runOptions a serialized {@code RunOptions}
     * @return this loader
     */
    public Loader withRunOptions(byte[] runOptions) {
      this.runOptions = runOptions.clone();
      return this;
    }

    /**
     * Has the load hand over the serialized {@code MetaGraphDef}, of which a model keeps no copy.
     *
     * @param reader what to call with it, before {@link #load} returns
     * @return this loader
     */
    public Loader onMetaGraphDef(Consumer<byte[]> reader) {
      metaGraphReader = Objects.requireNonNull(reader, "reader");
      return this;
    }

    /**
     * Chooses where calls run.
     *
     * @param thread the choice, which is {@link RunOn#AUTO} by default
     * @return this loader
     */
    public Loader runOn(RunOn thread) {
      runOn = Objects.requireNonNull(thread, "thread");
      return this;
    }

    /**
     * Says whether to replay {@code assets.extra/tf_serving_warmup_requests} at load.
     *
     * @param replay true by default
     * @return this loader
     */
    public Loader warmUp(boolean replay) {
      warmUp = replay;
      return this;
    }

    /**
     * Has warm-up skip the recorded requests that may change the model's state, as it does by
     * default.
     *
     * @return this loader
     */
    public Loader readOnlyWarmUp() {
      readOnlyWarmUp = true;
      return this;
    }

    /**
     * Has warm-up replay every recorded request, as TensorFlow Serving does. What those requests
     * write stays in the model, so it may then answer otherwise than in Python.
     *
     * @return this loader
     */
    public Loader fullWarmUp() {
      readOnlyWarmUp = false;
      return this;
    }

    /**
     * Bounds the calls that wait or run, with those that run on after their caller has given up.
     * Any call past the bound fails at once with {@code RESOURCE_EXHAUSTED}.
     *
     * @param calls one or more
     * @return this loader
     */
    public Loader withMaxPending(int calls) {
      ifSet.put("max_pending", Integer.toString(calls));
      return this;
    }

    /**
     * Has calls that are waiting anyway answered by one run. It follows the model's {@code
     * assets.extra/batching_params.pbtxt}, if there is one. A signature that cannot be batched runs
     * unbatched, with a warning, and the load fails if none can.
     *
     * @return this loader
     */
    public Loader withBatching() {
      ifSet.put("batching", true);
      return this;
    }

    /**
     * Batches calls, as {@link #withBatching()} does, up to a size.
     *
     * @param maxSize the most rows in a batch, which is 32 by default
     * @return this loader
     */
    public Loader withBatching(int maxSize) {
      ifSet.put("max_batch_size", Integer.toString(maxSize));
      return withBatching();
    }

    /**
     * Batches calls, and lets them wait for a batch to fill. A lone caller never waits.
     *
     * @param maxSize the most rows in a batch
     * @param delay the longest wait, which is zero by default
     * @return this loader
     */
    public Loader withBatching(int maxSize, Duration delay) {
      ifSet.put("batch_delay", seconds(delay));
      return withBatching(maxSize);
    }

    /**
     * Batches calls whose rows differ in shape too, by padding them with zeros or empty strings.
     * The model sees the padding, and the outputs keep it.
     *
     * @return this loader
     */
    public Loader withBatchPadding() {
      ifSet.put("batch_padding", true);
      return withBatching();
    }

    /**
     * Vouches that no row affects another, so that {@linkplain #withBatching() batching} joins the
     * calls of a signature whose graph does not show that. One trial at load checks it.
     *
     * @return this loader
     */
    public Loader assumeIndependentRows() {
      ifSet.put("assume_independent_rows", true);
      return this;
    }

    /**
     * Sets how often a watch looks at its folder.
     *
     * @param interval longer than zero, and one second by default
     * @return this loader
     */
    public Loader withPollInterval(Duration interval) {
      if (interval.isZero() || interval.isNegative()) {
        throw GatewayException.invalid("The interval must be longer than zero.");
      }
      pollInterval = interval;
      return this;
    }

    /**
     * Adds a check, which is lent each loaded, warmed model before that is served or returned. A
     * watch runs it on a daemon thread, and interrupts it at the time limit of the load. If the
     * check writes state, the model is loaded again, so the first real call sees the checkpoint's
     * state.
     *
     * @param check it rejects the model by throwing, and need not close it
     * @return this loader
     */
    public Loader withCheck(Consumer<SavedModelBundle> check) {
      checks.add(Objects.requireNonNull(check, "check"));
      return this;
    }

    /**
     * Has a watch reject an incompatible version, as it does by default.
     *
     * @return this loader
     */
    public Loader requireCompatible() {
      return requireCompatible(true);
    }

    /**
     * Says whether a watch rejects a version on which calls that work now may fail: one that drops
     * a signature, an input or an output, adds a required input, or changes a type or a shape.
     *
     * @param require true by default; with false, such a version is served, with a warning
     * @return this loader
     */
    public Loader requireCompatible(boolean require) {
      requiresCompatible = require;
      return this;
    }

    /**
     * Has a watch free the old version before it loads the next. Calls wait meanwhile, up to their
     * deadline. If the next is rejected, the old one is loaded again, from a temporary copy.
     *
     * @return this loader
     */
    public Loader unloadFirst() {
      unloadsFirst = true;
      return this;
    }

    /**
     * Limits the time of a load, with its warm-up. In a watch it covers the checks too.
     *
     * @param timeout longer than zero; by default five minutes in a watch, and else none
     * @return this loader
     */
    public Loader withLoadTimeout(Duration timeout) {
      ifSet.put("load_timeout", seconds(timeout));
      return this;
    }

    private static String seconds(Duration time) {
      return Double.toString((double) time.getSeconds() + time.getNano() / 1e9);
    }

    private Map<String, Object> request(ModelSource.Local local) {
      return new HashMap<>(Map.of("path", local.path, "label", local.label, "options", options()));
    }

    /** {@code gateway/_java/options.py} reads these. */
    private Map<String, Object> options() {
      Map<String, Object> options = new HashMap<>(ifSet);
      options.put("tags", tags);
      options.put("libraries", libraries);
      options.put("allow_model_libraries", allowModelLibraries);
      options.put("config", config);
      options.put("run_options", runOptions);
      options.put("wants_meta_graph", metaGraphReader != null);
      options.put("run_on", runOn.name().toLowerCase(Locale.ROOT));
      options.put("warm_up", warmUp);
      options.put("read_only_warm_up", readOnlyWarmUp);
      return options;
    }

    /**
     * Loads the model with these options.
     *
     * @return the model, for the caller to close
     */
    public SavedModelBundle load() {
      Wire loaded = requestLoad();
      SavedModelBundle model = new SavedModelBundle(loaded);
      if (loaded.has("candidate")) {
        check(model, loaded.get("candidate"));
      }
      if (loaded.has("before_check")) {
        model = unwritten(model, loaded.get("before_check"));
      }
      if (metaGraphReader != null) {
        metaGraphReader.accept(loaded.get("meta_graph").bytes());
      }
      return model;
    }

    private void check(SavedModelBundle model, Wire candidate) {
      try {
        Rollout.check(candidate, checks);
      } catch (Throwable e) {
        model.close();
        throw new GatewayException(
            StatusCode.FAILED_PRECONDITION, "The model failed its check: " + e, e);
      }
    }

    /** Returns the model or, if the checks have written its state, a fresh one in its place. */
    private SavedModelBundle unwritten(SavedModelBundle model, Wire before) {
      SavedModelBundle kept = null;
      try {
        Wire reply = OpPacks.request("undo_check", Map.of("options", options(), "before", before));
        kept = reply.has("hold") ? new SavedModelBundle(reply) : model;
        return kept;
      } finally {
        if (kept != model) {
          model.close();
        }
      }
    }

    private Wire requestLoad() {
      Recorder.Timing timing = Recorder.beginLoad();
      try (ModelSource.Local local = source.get()) {
        Map<String, Object> request = request(local);
        request.put("is_checked", !checks.isEmpty());
        Wire loaded = OpPacks.request("load", request);
        if (timing != null) {
          Wire version = loaded.get("version");
          timing.finish(version.get("name").text(), version.optionalNumber("number"), null, null);
        }
        return loaded;
      } catch (GatewayException e) {
        if (timing != null) {
          timing.finish(new File(given).getName(), OptionalLong.empty(), null, e.getMessage());
        }
        throw e;
      }
    }

    /**
     * Watches the folder with these options, as {@link SavedModelBundle#watch(String, String...)}
     * does.
     *
     * @return the model, for the caller to close
     */
    public SavedModelBundle watch() {
      return watch(OptionalLong.empty(), checks);
    }

    /**
     * Watches the folder, and begins with a version {@linkplain SavedModelBundle#pin pinned}.
     *
     * @param pinnedVersion the number of that version's folder
     * @return the model, for the caller to close
     */
    public SavedModelBundle watch(long pinnedVersion) {
      return watch(OptionalLong.of(pinnedVersion), checks);
    }

    /** Watches with one more check, and leaves this loader as it is. */
    SavedModelBundle watch(Consumer<SavedModelBundle> first) {
      return watch(OptionalLong.empty(), Stream.concat(Stream.of(first), checks.stream()).toList());
    }

    private SavedModelBundle watch(OptionalLong pinned, List<Consumer<SavedModelBundle>> gate) {
      if (metaGraphReader != null) {
        throw GatewayException.invalid("A watched model has no one MetaGraphDef. Use load().");
      }
      try (ModelSource.Local local = source.get()) {
        Map<String, Object> request = request(local);
        request.put("interval", seconds(pollInterval));
        request.put("requires_compatible", requiresCompatible);
        request.put("unloads_first", unloadsFirst);
        Hold hold = new Hold(OpPacks.request("watch", request).get("hold").number());
        Rollout rollout = new Rollout(hold.id, gate);
        try {
          rollout.order(pinned);
        } catch (RuntimeException | Error e) {
          hold.close();
          rollout.stop();
          throw e;
        }
        return new SavedModelBundle(new Versions(hold, rollout));
      }
    }
  }
}
