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
 * Names a local file or folder to a host. A host that shares this JVM's files gets its path. Any
 * other gets a callback, which works for as long as this is reachable. Closing it removes what is
 * temporary.
 */
public final class Place implements AutoCloseable {
  /** This is what the user called it, or empty if that is the path. */
  public final String label;

  private final byte[] given;
  private final Supplier<Path> path;
  private final boolean isToWrite;
  private final @Nullable Scratch temporary;
  private volatile @Nullable ServedFiles served;

  private Place(
      byte[] given,
      Supplier<Path> path,
      boolean isToWrite,
      String label,
      @Nullable Scratch temporary) {
    this.given = given;
    this.path = path;
    this.isToWrite = isToWrite;
    this.label = label;
    this.temporary = temporary;
  }

  static Place toRead(String path) {
    return new Place(path.getBytes(UTF_8), () -> parse(path), false, "", null);
  }

  static Place toRead(Path path) {
    return new Place(FileNames.bytes(path), () -> path, false, "", null);
  }

  static Place ofCopy(Path path, String label, Scratch temporary) {
    return new Place(FileNames.bytes(path), () -> path, false, label, temporary);
  }

  public static Place toWrite(String path) {
    return new Place(path.getBytes(UTF_8), () -> parse(path), true, "", null);
  }

  public static Place toWrite(Path path) {
    return new Place(FileNames.bytes(path), () -> path, true, "", null);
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
    if (host.sharesFiles()) {
      return given;
    }
    Path named = path.get().toAbsolutePath();
    Path root = isToWrite ? SaveTarget.real(named) : meant(named);
    ServedFiles files = isToWrite ? new SaveTarget(root) : new ServedFiles(root);
    served = files;
    return Map.of(
        "callback", files.register(host),
        "given", given,
        "label", (isToWrite || named.startsWith(root) ? root : named).toString(),
        "name", FileNames.last(root.normalize()).getBytes(ISO_8859_1));
  }

  /** Python sees nothing outside the root, and two kinds of path stand for something outside. */
  private static Path meant(Path path) {
    if (!Files.exists(path)) {
      Path index = Path.of(path + ".index"); // of which a checkpoint's prefix is the start
      return Files.exists(index) ? index : path;
    }
    boolean isGraph = FileNames.last(path).matches("saved_model\\.pb(txt)?");
    return isGraph ? Objects.requireNonNull(path.getParent()) : path;
  }

  @Override
  public void close() {
    if (served instanceof SaveTarget target) {
      target.close();
    }
    if (temporary != null) {
      temporary.close();
    }
  }
}
