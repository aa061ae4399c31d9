package savedmodel.gateway;

import java.lang.ref.Reference;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import savedmodel.gateway.internal.host.EmbeddedHost;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.load.Libraries;
import savedmodel.gateway.internal.load.ModelSource;
import savedmodel.gateway.internal.load.Place;
import savedmodel.gateway.internal.process.Hosts;

/**
 * Runs a loaded SavedModel. Any number of threads may call it at once. It has one reference to the
 * model, which ends when it is closed, or when it and all that came from it have been collected.
 *
 * <pre>{@code
 * try (SavedModelBundle model = SavedModelBundle.load("tokenizer")) {
 *   model.call(Map.of("text", List.of("a b c"))).get("output_0").toList();
 * }
 * }</pre>
 *
 * <p>The first load starts Python inside this process, which finds the custom op libraries that a
 * model needs. Calls do not go through Python. With the system property {@code gateway.process},
 * all that happens in another process. Every failure is a {@link GatewayException}.
 */
public final class SavedModelBundle implements AutoCloseable {
  static {
    Packet.rehearse();
  }

  final Versions versions;
  private final Map<String, SessionFunction> functions = new ConcurrentHashMap<>();
  private final SessionFunction defaultFunction;
  private final Session session;

  SavedModelBundle(Versions versions) {
    this.versions = versions;
    defaultFunction = new SessionFunction(versions, null);
    defaultFunction.rehearse();
    session = new Session(versions);
  }

  /** {@code gateway.jvm.export} calls this by reflection. */
  static SavedModelBundle adopt(byte[] described) {
    Host host = EmbeddedHost.ONE;
    Wire model = Wire.decode(described);
    return new SavedModelBundle(
        model.has("version")
            ? new Versions(host, model, null)
            : new Versions(host, model.get("ref").number(), new Rollout(List.of(), null)));
  }

  /**
   * Loads a model, and the installed op libraries that it needs.
   *
   * @param path a folder or a zip or tar archive that holds one model or its numbered versions, or
   *     a frozen graph. It may be a URL, such as "s3://bucket/model", or "classpath:" and the name
   *     of a resource
   * @param tags the meta graph's exact tags; by default the only meta graph, else "serve"
   * @return the model, for the caller to close
   */
  public static SavedModelBundle load(String path, String... tags) {
    return loader(path).withTags(tags).load();
  }

  /**
   * Loads a model from a path on any file system.
   *
   * @param path a folder or a zip or tar archive that holds one model or its numbered versions, or
   *     a frozen graph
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
   * @param folder a folder, local or in a store, whose sub-folders or archives have numbers for
   *     names
   * @param tags the meta graph's exact tags; by default the only meta graph, else "serve"
   * @return the model, for the caller to close
   */
  public static SavedModelBundle watch(String folder, String... tags) {
    return loader(folder).withTags(tags).watch();
  }

  /**
   * Watches a folder, as {@link #watch(String, String...)} does.
   *
   * @param folder a folder, local or in a store, whose sub-folders or archives have numbers for
   *     names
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
    return Libraries.load(Hosts.current(), path);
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
      function = new SessionFunction(versions, key);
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
   * {@return what is served, on which backends, and for a watch what is loading or was rejected} It
   * waits neither for a load nor for Python.
   */
  public ModelStatus status() {
    return versions.status();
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
      versions.rollout.addListener(versions.ref, listener);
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
    watched().pin(versions.ref, OptionalLong.of(version));
  }

  /**
   * Pins the older version that was served last, else the newest older one, as {@link #pin} does.
   *
   * @return that version
   */
  public long rollBack() {
    return watched().rollBack(versions.ref);
  }

  /** Follows the folder again, and returns once the newest version that passes is served. */
  public void unpin() {
    watched().pin(versions.ref, OptionalLong.empty());
  }

  private Rollout watched() {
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
    save(Place.toWrite(folder), false);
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

  private static Place local(Path folder) {
    if (!folder.getFileSystem().equals(FileSystems.getDefault())) {
      throw GatewayException.invalid(
          "\"" + folder.toUri() + "\" is not a local folder. Write to one, and then copy it.");
    }
    return Place.toWrite(folder);
  }

  private void save(Place folder, boolean isPartial) {
    try {
      versions.save(folder, isPartial);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /**
   * Waits for the calls in flight, async and abandoned ones too, and lets go of the model. Closing
   * again does nothing.
   */
  @Override
  public void close() {
    versions.ref.close();
    if (versions.rollout != null) {
      versions.rollout.stop(versions.ref);
    }
  }

  @Override
  public String toString() {
    Version known = versions.known();
    return "SavedModelBundle(" + known.name + ", signatures " + known.signatures.keySet() + ")";
  }

  /** Collects the options of a load, on one thread. It may load any number of models. */
  public static final class Loader extends ModelLoader {
    Loader(String given, Supplier<Place> source) {
      super(given, source);
    }
  }
}
