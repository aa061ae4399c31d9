package savedmodel.gateway.internal.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.files.Scratch;
import savedmodel.gateway.internal.host.Host;

/**
 * Names a file or folder to a host. A host that can open it gets its path. Any other gets a
 * callback, which works for as long as this is reachable. Closing it removes what is temporary.
 */
public final class Place implements AutoCloseable {
  /** This is what the user called it, or empty if that is the path. */
  public final String label;

  /** This is null if no host can open it. */
  private final byte @Nullable [] path;

  private final Supplier<Served> server;
  private final @Nullable Scratch temporary;
  private volatile @Nullable Served served;

  /** The name has one character for each byte. */
  private record Served(Store store, String label, String name) {}

  private Place(
      byte @Nullable [] path, Supplier<Served> server, String label, @Nullable Scratch temporary) {
    this.path = path;
    this.server = server;
    this.label = label;
    this.temporary = temporary;
  }

  static Place toRead(String path) {
    Supplier<Served> server = () -> reading(parse(Urls.local(path)), path);
    return new Place(path.getBytes(UTF_8), server, "", null);
  }

  static Place toRead(Path path) {
    return ofCopy(path, "", null);
  }

  static Place ofCopy(Path path, String label, @Nullable Scratch temporary) {
    return new Place(FileNames.bytes(path), () -> reading(path, "."), label, temporary);
  }

  static Place inStore(Store store, String label, String name) {
    return new Place(null, () -> new Served(store, label, name), "", null);
  }

  public static Place toWrite(String path) {
    return new Place(path.getBytes(UTF_8), () -> writing(parse(path), path), "", null);
  }

  public static Place toWrite(Path path) {
    return new Place(FileNames.bytes(path), () -> writing(path, "."), "", null);
  }

  private static Served reading(Path path, String given) {
    Path named = path.toAbsolutePath();
    // Python sees nothing outside the root, and a checkpoint's prefix stands for a file beside it.
    Path index = Path.of(named + ".index");
    boolean isThere = Files.exists(named);
    Path root = isThere ? withoutGraph(named) : Files.exists(index) ? index : named;
    String label = given.isEmpty() ? "" : (isThere ? root : named).toString();
    return new Served(new ServedFiles(root), label, FileNames.last(root.normalize()));
  }

  private static Served writing(Path path, String given) {
    Path root = SaveTarget.real(path.toAbsolutePath());
    boolean isRefused = given.isEmpty() || given.contains("://"); // by Python, which quotes it
    return new Served(
        new SaveTarget(root), isRefused ? given : root.toString(), FileNames.last(root));
  }

  /** A model's graph file stands for its folder. */
  static Path withoutGraph(Path path) {
    boolean isGraph = FileNames.last(path).matches("saved_model\\.pb(txt)?");
    return isGraph ? Objects.requireNonNull(path.getParent()).toAbsolutePath() : path;
  }

  static Path parse(String path) {
    try {
      return Path.of(path);
    } catch (InvalidPathException e) {
      if (path.contains("\0")) {
        throw new GatewayException(
            StatusCode.INVALID_ARGUMENT,
            "'"
                + path.replace("\0", "\\x00")
                + "' has a NUL character, which no folder's name can.");
      }
      String cure =
          UTF_8.name().equals(System.getProperty("native.encoding")) || path.matches("\\p{ASCII}*")
              ? "Give a local path."
              : "Give a local path, and on Linux start Java with LANG=C.UTF-8.";
      throw new GatewayException(
          StatusCode.INVALID_ARGUMENT,
          "\"" + path + "\" is not a local folder or file (" + e.getReason() + "). " + cure);
    }
  }

  /** Returns the value that {@code gateway/_java/place.py} reads. */
  public Object on(Host host) {
    if (path != null && host.sharesFiles()) {
      return path;
    }
    Served now = server.get();
    served = now;
    return Map.of(
        "callback",
        now.store.register(host),
        "address",
        now.store.address,
        "label",
        now.label,
        "name",
        now.name.getBytes(ISO_8859_1));
  }

  @Override
  public void close() {
    Served last = served;
    if (last != null && last.store instanceof SaveTarget target) {
      target.close();
    }
    if (temporary != null) {
      temporary.close();
    }
  }
}
