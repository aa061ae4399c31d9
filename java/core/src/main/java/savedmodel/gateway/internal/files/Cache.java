package savedmodel.gateway.internal.files;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/**
 * Stands for a cache folder. Whoever can write there can run code in this process, so it is trusted
 * only if its owner alone can, and if that is this user or root, or the user has named the folder.
 * {@code gateway/_files/cache.py} has the same rules.
 */
public final class Cache {
  public static final String CURE =
      "Name a folder of your own that has room and allows code to run, with -Dgateway.cache=FOLDER"
          + " or GATEWAY_CACHE_DIR=FOLDER.";

  private static final String NAME = "savedmodel-gateway";
  private static final int OTHERS_WRITE = 0022;

  public final Path folder;
  public final boolean isNamed;
  private final int user;

  private Cache(Path folder, boolean isNamed, int user) {
    this.folder = folder;
    this.isNamed = isNamed;
    this.user = user;
  }

  /** Says where a cache may be. It is not known to exist, or even to be a path. */
  public record Place(String parent, String child, String origin) {
    @Override
    public String toString() {
      return (child.isEmpty() ? parent : parent + "/" + child) + " (" + origin + ")";
    }

    /** Opens the cache here, and makes its folder if there is none. */
    public Cache open() throws IOException {
      int user = Folders.user();
      Path folder = Folders.make(Path.of(parent, child)).toRealPath();
      boolean isTemporary = origin.equals(TEMPORARY);
      if (!isTemporary && ((Integer) Files.getAttribute(folder, "unix:mode") & OTHERS_WRITE) == 0) {
        return new Cache(folder, child.isEmpty(), user).checked();
      }
      // All may write to /tmp, and to a volume that Kubernetes makes. Nothing there is trusted.
      Path own = folder.resolve(NAME + "-" + Integer.toUnsignedString(user));
      try {
        Files.createDirectory(own, Folders.mode("rwx------"));
      } catch (FileAlreadyExistsException e) {
        // It is checked all the same.
      } catch (IOException e) {
        if (isTemporary) {
          throw e;
        }
        throw untrusted(folder, "others can write to it");
      }
      return new Cache(own, false, user).checked();
    }
  }

  private static final String TEMPORARY = "java.io.tmpdir";

  /** Returns the place that the user has named, if any. */
  public static Optional<Place> named() {
    String property = System.getProperty("gateway.cache", "");
    if (!property.isEmpty()) {
      return Optional.of(new Place(property, "", "the gateway.cache property"));
    }
    String variable = System.getenv().getOrDefault("GATEWAY_CACHE_DIR", "");
    return variable.isEmpty()
        ? Optional.empty()
        : Optional.of(new Place(variable, "", "GATEWAY_CACHE_DIR"));
  }

  /** Lists the places in the order to try them. One that the user has named is the only one. */
  public static List<Place> places() {
    Optional<Place> named = named();
    if (named.isPresent()) {
      return List.of(named.get());
    }
    List<Place> found = new ArrayList<>();
    String caches = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
    String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home", ""));
    if (caches.startsWith("/")) {
      found.add(new Place(caches, NAME, "XDG_CACHE_HOME"));
    } else if (home.startsWith("/")) {
      found.add(new Place(home, ".cache/" + NAME, "the home folder"));
    }
    found.add(new Place(System.getProperty(TEMPORARY), "", TEMPORARY));
    return found;
  }

  private Cache checked() throws IOException {
    trusted(folder);
    return this;
  }

  /**
   * Returns the "size" and "lastModifiedTime" of a file or folder in the cache.
   *
   * @throws GatewayException if it cannot be trusted
   */
  public Map<String, Object> trusted(Path path) throws IOException {
    Map<String, Object> found =
        Files.readAttributes(path, "unix:mode,uid,size,lastModifiedTime", NOFOLLOW_LINKS);
    if (found.get("mode") instanceof Integer mode && (mode & OTHERS_WRITE) != 0) {
      throw untrusted(path, Files.isSymbolicLink(path) ? "it is a link" : "others can write to it");
    }
    if (!isNamed && found.get("uid") instanceof Integer owner && owner != user && owner != 0) {
      throw untrusted(path, "it belongs to the user " + Integer.toUnsignedString(owner));
    }
    return found;
  }

  private static GatewayException untrusted(Path path, String why) {
    return new GatewayException(
        StatusCode.PERMISSION_DENIED,
        path + " is not trusted, because " + why + ". Delete it, and it is made anew.");
  }
}
