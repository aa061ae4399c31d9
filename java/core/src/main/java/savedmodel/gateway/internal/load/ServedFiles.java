package savedmodel.gateway.internal.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.files.Checksums;
import savedmodel.gateway.internal.host.Callback;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;

/**
 * Lets a host in another process list and read one file or folder, and nothing outside it. Python
 * chooses what to fetch; {@code gateway/_java/remote_files.py} is the other end.
 *
 * <p>Python names a file by the parts of its path, each of which a listing has given it. No name is
 * parsed, so any name that this file system has will do.
 */
class ServedFiles extends Callback {
  private final Node root;

  /** Remembers a file or folder that has been listed. */
  private static final class Node {
    final Path path;
    final @Nullable Node parent;
    volatile Map<String, Node> children = Map.of();
    private Map<String, Object> summed = Map.of();
    private String checksum = "";

    Node(Path path, @Nullable Node parent) {
      this.path = path;
      this.parent = parent;
    }

    /** Only some file systems say when a file's name or content last changed. */
    Map<String, Object> describe() throws IOException {
      boolean hasChanged = path.getFileSystem().supportedFileAttributeViews().contains("unix");
      String names = "size,lastModifiedTime,isDirectory,isRegularFile,fileKey";
      Map<String, Object> found =
          Files.readAttributes(path, hasChanged ? "unix:ctime," + names : names);
      return Map.of(
          "size", Objects.requireNonNull(found.get("size")),
          "modified", nanos(found.get("lastModifiedTime")),
          "changed", nanos(found.get("ctime")),
          "inode", Objects.hashCode(found.get("fileKey")),
          "is_folder", Objects.requireNonNull(found.get("isDirectory")),
          "is_file", Objects.requireNonNull(found.get("isRegularFile")));
    }

    private static long nanos(@Nullable Object time) {
      return time instanceof FileTime known ? known.to(TimeUnit.NANOSECONDS) : 0;
    }

    /** Says whether a link has led to a folder in which it lies. */
    boolean isLoop() throws IOException {
      Path real = path.toRealPath();
      for (Node above = parent; above != null; above = above.parent) {
        if (above.path.toRealPath().startsWith(real)) {
          return true;
        }
      }
      return false;
    }

    synchronized List<Map<String, Object>> list() throws IOException {
      List<Map<String, Object>> listed = new ArrayList<>();
      if (Files.isSymbolicLink(path) && isLoop()) {
        return listed;
      }
      Map<String, Node> found = new HashMap<>();
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(path)) {
        for (Path entry : entries) {
          String name = FileNames.last(entry);
          Node child = children.getOrDefault(name, new Node(entry, this));
          try {
            listed.add(Map.of("name", name.getBytes(ISO_8859_1), "entry", child.describe()));
            found.put(name, child);
          } catch (IOException e) {
            // It is a broken link, or has just been removed. A load says so, if that matters.
          }
        }
      } catch (DirectoryIteratorException e) {
        throw new IOException(e.getCause());
      }
      children = found;
      return listed;
    }

    synchronized String checksum() throws IOException {
      Map<String, Object> now = describe();
      if (!now.equals(summed)) {
        try (InputStream in = Files.newInputStream(path)) {
          checksum = Checksums.sha256(in);
        }
        summed = now;
      }
      return checksum;
    }
  }

  ServedFiles(Path root) {
    this.root = new Node(root, null);
  }

  private Node find(Wire parts) throws NoSuchFileException {
    Node node = root;
    for (Wire part : parts.items()) {
      node = node.children.get(new String(part.bytes(), ISO_8859_1));
      if (node == null) {
        throw new NoSuchFileException(part.text());
      }
    }
    return node;
  }

  @Override
  protected final Map<String, ?> answer(Host host, String name, Wire request) {
    try {
      return perform(host, name, request);
    } catch (NoSuchFileException e) {
      return Map.of("failure", "ENOENT", "text", "No such file or directory");
    } catch (AccessDeniedException e) {
      return Map.of("failure", "EACCES", "text", "Permission denied: " + e.getFile());
    } catch (IOException e) {
      return Map.of("failure", "EIO", "text", e);
    }
  }

  Map<String, ?> perform(Host host, String name, Wire request) throws IOException {
    Node node = find(request.get("parts"));
    return switch (name) {
      case "describe" -> node.describe();
      case "list" -> Map.of("children", node.list());
      case "checksum" -> Map.of("checksum", node.checksum());
      case "copy" -> {
        try (OutputStream out = host.create(URI.create(request.get("into").text()))) {
          Files.copy(node.path, out);
        }
        yield Map.of();
      }
      default -> throw new AccessDeniedException(node.path.toString());
    };
  }
}
