package savedmodel.gateway.internal.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystemNotFoundException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.files.Checksums;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;

/**
 * Serves one file or folder of any file system, and nothing outside it.
 *
 * <p>Python names a file by the parts of its path, each of which a listing has given it. No name is
 * parsed, so any name that this file system has will do.
 */
class ServedFiles extends Store {
  /**
   * These providers have no folders, and end the name of a prefix with a slash. Reading that saves
   * a request for each name in a listing.
   */
  private static final List<String> OBJECT_STORES =
      List.of("software.amazon.nio.", "com.google.cloud.storage.");

  private final Supplier<Path> rootPath;
  private @Nullable Node root;

  /** Remembers a file or folder that has been listed. */
  private final class Node {
    final Path path;
    final @Nullable Node parent;
    volatile Map<String, Node> children = Map.of();
    private Map<String, Object> summed = Map.of();
    private String checksum = "";

    Node(Path path, @Nullable Node parent) {
      this.path = path;
      this.parent = parent;
    }

    private boolean isInObjectStore() {
      return OBJECT_STORES.stream().anyMatch(path.getClass().getName()::startsWith);
    }

    /** {@code Files.isDirectory} would take a failed request for a file. */
    boolean isFolder() throws IOException {
      if (isInObjectStore()) {
        return path.toString().endsWith("/");
      }
      try {
        return Files.readAttributes(path, BasicFileAttributes.class).isDirectory();
      } catch (IOException e) {
        if (isFailedRequest(e)) {
          throw e;
        }
        return false;
      }
    }

    /** Only some file systems say when a file's name or content last changed. */
    Map<String, Object> describe() throws IOException {
      BasicFileAttributes found = Files.readAttributes(path, BasicFileAttributes.class);
      // An object store calls any name that ends in a slash a folder. Only a listing can tell.
      if (found.isDirectory() ? isInObjectStore() : !found.isRegularFile()) {
        throw new NoSuchFileException(path.toString());
      }
      boolean hasChanged =
          isLocal() && path.getFileSystem().supportedFileAttributeViews().contains("unix");
      long changed = hasChanged ? nanos(Files.getAttribute(path, "unix:ctime")) : 0;
      long modified = nanos(found.lastModifiedTime());
      return entry(
          found.isDirectory(), found.size(), modified, changed, found.fileKey(), isInObjectStore());
    }

    private boolean isLocal() {
      return path.getFileSystem().equals(FileSystems.getDefault());
    }

    private static long nanos(@Nullable Object time) {
      return time instanceof FileTime known ? known.to(TimeUnit.NANOSECONDS) : 0;
    }

    /** Says whether a link has led to a folder in which it lies. */
    private boolean isLoop() throws IOException {
      Path real = path.toRealPath();
      for (Node above = parent; above != null; above = above.parent) {
        if (above.path.toRealPath().startsWith(real)) {
          return true;
        }
      }
      return false;
    }

    /** It takes no lock while it reads, since one listing that hangs must not hold up the next. */
    Map<String, Node> list() throws IOException {
      List<Path> found = new ArrayList<>();
      if (address.isEmpty() && Files.isSymbolicLink(path) && isLoop()) {
        return Map.of();
      }
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(path)) {
        entries.forEach(entry -> found.add(entry.toAbsolutePath()));
      } catch (DirectoryIteratorException e) {
        throw new IOException(e.getCause());
      } catch (FileSystemNotFoundException e) { // the bucket is missing
        throw new NoSuchFileException(path.toString());
      }
      return remember(found);
    }

    /** Keeps the nodes that it knows, since a load may be reading below them. */
    private synchronized Map<String, Node> remember(List<Path> entries) {
      Map<String, Node> found = new HashMap<>();
      for (Path entry : entries) {
        // An object's name may have two slashes in a row, which would list as its own parent.
        if (entry.getNameCount() == path.getNameCount() + 1) {
          String name = FileNames.last(entry);
          Node known = children.get(name);
          Node child = known != null && known.path.equals(entry) ? known : new Node(entry, this);
          // An empty object may mark a folder of the same name.
          found.merge(name, child, (one, other) -> one.path.toString().endsWith("/") ? one : other);
        }
      }
      children = found;
      return found;
    }

    synchronized String checksum() throws IOException {
      Map<String, Object> now = describe();
      // An entry in a jar may change, and yet keep its size and its time.
      if (!now.equals(summed) || !isLocal()) {
        try (InputStream in = Files.newInputStream(path)) {
          checksum = Checksums.sha256(in);
        }
        summed = now;
      }
      return checksum;
    }
  }

  /** The root is asked for with the first request, since a provider may then use the network. */
  ServedFiles(String address, Supplier<Path> root) {
    super(address);
    this.rootPath = root;
  }

  ServedFiles(Path root) {
    this("", () -> root);
  }

  private synchronized Node root() {
    if (root == null) {
      root = new Node(rootPath.get().toAbsolutePath(), null);
    }
    return root;
  }

  private Node find(Wire parts) throws NoSuchFileException {
    Node node = root();
    for (Wire part : parts.items()) {
      Node child = node.children.get(new String(part.bytes(), ISO_8859_1));
      // A watch asks a store whether a file has come, without the cost of a listing.
      if (child == null && !address.isEmpty() && part.text().matches("\\w[\\w.]*")) {
        child = new Node(node.path.resolve(part.text()), node);
      }
      if (child == null) {
        throw new NoSuchFileException(part.text());
      }
      node = child;
    }
    return node;
  }

  /** Any other failure is a broken link or a file just removed. A load says so, if that matters. */
  private boolean isFailedRequest(IOException failure) {
    return !address.isEmpty() && !(failure instanceof NoSuchFileException);
  }

  private static List<Map<String, Object>> names(Node folder) throws IOException {
    List<Map<String, Object>> listed = new ArrayList<>();
    for (Map.Entry<String, Node> each : folder.list().entrySet()) {
      byte[] name = each.getKey().getBytes(ISO_8859_1);
      listed.add(Map.of("name", name, "is_folder", each.getValue().isFolder()));
    }
    return listed;
  }

  private List<Map<String, Object>> entries(Node folder) throws IOException {
    List<Map<String, Object>> listed = new ArrayList<>();
    for (Map.Entry<String, Node> each : folder.list().entrySet()) {
      Node child = each.getValue();
      try {
        boolean isPrefix = child.isInObjectStore() && child.isFolder();
        Map<String, Object> entry = isPrefix ? entry(true, 0, 0, 0, null, false) : child.describe();
        listed.add(Map.of("name", each.getKey().getBytes(ISO_8859_1), "entry", entry));
      } catch (IOException e) {
        if (isFailedRequest(e)) {
          throw e;
        }
      }
    }
    return listed;
  }

  @Override
  InputStream open(Wire parts) throws IOException {
    return Files.newInputStream(find(parts).path);
  }

  @Override
  Map<String, ?> perform(Host host, String name, Wire request) throws IOException {
    return switch (name) {
      case "describe" -> find(request.get("parts")).describe();
      case "names" -> Map.of("children", names(find(request.get("parts"))));
      case "list" -> Map.of("children", entries(find(request.get("parts"))));
      // A host that shares this JVM's files gains nothing by keeping a copy of one.
      case "checksum" ->
          Map.of("checksum", host.sharesFiles() ? "" : find(request.get("parts")).checksum());
      default -> super.perform(host, name, request);
    };
  }
}
