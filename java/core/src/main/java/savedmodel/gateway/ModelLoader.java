package savedmodel.gateway;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.SavedModelBundle.Loader;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.jfr.Recorder;
import savedmodel.gateway.internal.load.ModelSource;
import savedmodel.gateway.internal.load.Place;
import savedmodel.gateway.internal.process.Hosts;

/**
 * Implements {@link Loader}. It keeps only the options that were set, by the names that {@code
 * gateway/_load/options.py} declares. Python has their defaults, and checks their values.
 */
abstract sealed class ModelLoader permits Loader {
  private final String given;
  private final Supplier<Place> source;
  private final Map<String, Object> options = new HashMap<>();
  private final List<String> libraries = new ArrayList<>();
  private final List<Consumer<SavedModelBundle>> checks = new ArrayList<>();
  private @Nullable Consumer<byte[]> metaGraphReader;
  private boolean warmsUp = true;
  private boolean warmsUpFully;

  ModelLoader(String given, Supplier<Place> source) {
    this.given = given;
    this.source = source;
  }

  private Loader self() {
    return (Loader) this;
  }

  private Loader set(String name, Object value) {
    options.put(name, value);
    return self();
  }

  /**
   * Chooses the meta graph. If there is none tagged "serve", the default is the one with no tags,
   * which the single tag "" always asks for.
   *
   * @param tags the meta graph's exact tags; by default the only meta graph, else "serve"
   * @return this loader
   */
  public Loader withTags(String... tags) {
    return set("tags", List.of(tags));
  }

  /**
   * Adds op libraries to load first, for ops that no installed package provides.
   *
   * @param paths their .so files
   * @return this loader
   */
  public Loader withLibraries(String... paths) {
    libraries.addAll(List.of(paths));
    return self();
  }

  /**
   * Says whether op libraries inside the model's folder may be run. They are native code, so by
   * default they are not.
   *
   * @param allow true if the model is trusted
   * @return this loader
   */
  public Loader allowModelLibraries(boolean allow) {
    return set("allow_model_libraries", allow);
  }

  /**
   * Configures the session. Thread pools belong to the process: a size other than the first model's
   * is refused.
   *
   * @param config a serialized {@code ConfigProto}, to merge over the defaults
   * @return this loader
   */
  public Loader withConfigProto(byte[] config) {
    return set("config", config.clone());
  }

  /**
   * Sets the options for restoring the variables and tables. Calls have their own.
   *
   * @param runOptions a serialized {@code RunOptions}
   * @return this loader
   */
  public Loader withRunOptions(byte[] runOptions) {
    return set("run_options", runOptions.clone());
  }

  /**
   * Has the load hand over the serialized {@code MetaGraphDef}, of which a model keeps no copy.
   *
   * @param reader what to call with it, before {@link #load} returns
   * @return this loader
   */
  public Loader onMetaGraphDef(Consumer<byte[]> reader) {
    metaGraphReader = Objects.requireNonNull(reader, "reader");
    return set("wants_meta_graph", true);
  }

  /**
   * Chooses where calls run.
   *
   * @param thread the choice, which is {@link RunOn#AUTO} by default
   * @return this loader
   */
  public Loader runOn(RunOn thread) {
    return set("run_on", Objects.requireNonNull(thread, "thread").name().toLowerCase(Locale.ROOT));
  }

  /**
   * Says whether to replay {@code assets.extra/tf_serving_warmup_requests} at load.
   *
   * @param replay true by default
   * @return this loader
   */
  public Loader warmUp(boolean replay) {
    warmsUp = replay;
    return setWarmUp();
  }

  /**
   * Has warm-up skip the recorded requests that may change the model's state, as it does by
   * default.
   *
   * @return this loader
   */
  public Loader readOnlyWarmUp() {
    warmsUpFully = false;
    return setWarmUp();
  }

  /**
   * Has warm-up replay every recorded request, as TensorFlow Serving does. What those requests
   * write stays in the model, so it may then answer otherwise than in Python.
   *
   * @return this loader
   */
  public Loader fullWarmUp() {
    warmsUpFully = true;
    return setWarmUp();
  }

  private Loader setWarmUp() {
    return set("warm_up", warmsUp && warmsUpFully ? "all" : warmsUp);
  }

  /**
   * Bounds the calls that wait or run, with those that run on after their caller has given up. Any
   * call past the bound fails at once with {@code RESOURCE_EXHAUSTED}.
   *
   * @param calls one or more
   * @return this loader
   */
  public Loader withMaxPending(int calls) {
    return set("max_pending", calls);
  }

  /**
   * Has calls that are waiting anyway answered by one run. It follows the model's {@code
   * assets.extra/batching_params.pbtxt}, if there is one. A signature whose rows are not shown to
   * be independent runs unbatched, with a warning.
   *
   * @return this loader
   */
  public Loader withBatching() {
    return set("batching", true);
  }

  /**
   * Batches calls, as {@link #withBatching()} does, up to a size.
   *
   * @param maxSize the most rows in a batch, which is 32 by default
   * @return this loader
   */
  public Loader withBatching(int maxSize) {
    set("max_batch_size", maxSize);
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
    set("batch_delay", seconds(delay));
    return withBatching(maxSize);
  }

  /**
   * Batches calls whose rows differ in shape too, by padding them with zeros or empty strings. The
   * model sees the padding, and the outputs keep it.
   *
   * @return this loader
   */
  public Loader withBatchPadding() {
    set("batch_padding", true);
    return withBatching();
  }

  /**
   * Vouches that no row affects another, so that {@linkplain #withBatching() batching} joins the
   * calls of a signature whose graph does not show that. One trial at load checks it.
   *
   * @return this loader
   */
  public Loader assumeIndependentRows() {
    return set("assume_independent_rows", true);
  }

  /**
   * Fails the load, with {@link Reason#NOT_TUNED}, if {@code gateway tune} has not written the
   * model, or if its tuning cannot be followed in full. A watch rejects such a version. By default
   * the model runs on TensorFlow instead.
   *
   * @return this loader
   */
  public Loader requireTuned() {
    return set("require_tuned", true);
  }

  /**
   * Sets how often a watch polls its folder.
   *
   * @param interval longer than zero, and one second by default
   * @return this loader
   */
  public Loader withPollInterval(Duration interval) {
    if (interval.isZero() || interval.isNegative()) {
      throw GatewayException.invalid("The interval must be longer than zero.");
    }
    return set("interval", seconds(interval));
  }

  /**
   * Adds a check, which is lent each loaded, warmed model before that is served or returned. A
   * watch runs it on a daemon thread, and interrupts it at the time limit of the load. If the check
   * writes state, the model is loaded again, so the first real call sees the checkpoint's state.
   *
   * @param check it rejects the model by throwing, and need not close it
   * @return this loader
   */
  public Loader withCheck(Consumer<SavedModelBundle> check) {
    checks.add(Objects.requireNonNull(check, "check"));
    return self();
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
   * Says whether a watch rejects a version on which calls that work now may fail: one that drops a
   * signature, an input or an output, adds a required input, or changes a type or a shape.
   *
   * @param require true by default; with false, such a version is served, with a warning
   * @return this loader
   */
  public Loader requireCompatible(boolean require) {
    return set("require_compatible", require);
  }

  /**
   * Has a watch free the old version before it loads the next. Calls wait meanwhile, up to their
   * deadline. If the next is rejected, the old one is loaded again, from a temporary copy.
   *
   * @return this loader
   */
  public Loader unloadFirst() {
    return set("unload_first", true);
  }

  /**
   * Limits the time of a load, with its warm-up. In a watch it covers the checks too.
   *
   * @param timeout longer than zero; by default five minutes in a watch, and else none
   * @return this loader
   */
  public Loader withLoadTimeout(Duration timeout) {
    return set("load_timeout", seconds(timeout));
  }

  private static String seconds(Duration time) {
    return Double.toString((double) time.getSeconds() + time.getNano() / 1e9);
  }

  private LoadRequest request() {
    return new LoadRequest(source, Map.copyOf(options), List.copyOf(libraries));
  }

  /**
   * Loads the model with these options.
   *
   * @return the model, for the caller to close
   */
  public SavedModelBundle load() {
    LoadRequest request = request();
    Recorder.Timing timing = Recorder.beginLoad();
    Host host;
    Wire loaded;
    try (Place place = source.get()) {
      host = Hosts.current();
      loaded = request.load(host, place, !checks.isEmpty());
    } catch (GatewayException e) {
      if (timing != null) {
        timing.finish(ModelSource.name(given), OptionalLong.empty(), null, e.getMessage());
      }
      throw e;
    }
    if (timing != null) {
      Wire version = loaded.get("version");
      timing.finish(version.get("name").text(), version.optionalNumber("number"), null, null);
    }
    Function<Host, Wire> reload = request.reloadOf(loaded);
    SavedModelBundle model = new SavedModelBundle(new Versions(host, loaded, reload));
    if (loaded.has("candidate")) {
      SavedModelBundle checked = model;
      try {
        check(host, loaded.get("candidate"));
        // If the checks have written its state, a fresh model takes its place.
        Wire fresh = request.undoCheck(host, loaded.get("before_check"));
        model = fresh.has("ref") ? new SavedModelBundle(new Versions(host, fresh, reload)) : model;
      } catch (Throwable e) {
        checked.close();
        throw e;
      }
      if (model != checked) {
        checked.close();
      }
    }
    if (metaGraphReader != null) {
      metaGraphReader.accept(loaded.get("meta_graph").bytes());
    }
    return model;
  }

  private void check(Host host, Wire candidate) {
    try {
      Rollout.check(host, candidate, checks);
    } catch (Throwable e) {
      throw Rollout.checkFailed(e);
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
   * @param pinnedVersion the number of that version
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
    Rollout rollout = new Rollout(gate, request());
    Host host = Hosts.current();
    return new SavedModelBundle(new Versions(host, rollout.begin(host, pinned), rollout));
  }
}
