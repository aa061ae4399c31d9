package savedmodel.gateway.internal.load;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.files.Scratch;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;

/**
 * Takes a saved model from a host in another process, and puts it in a folder. Python decides
 * whether that folder may be replaced. It serves one save.
 */
final class SaveTarget extends ServedFiles {
  private final Path target;
  private @Nullable Scratch workspace;
  private boolean isClosed;

  /** Python keeps no callback alive. */
  @SuppressWarnings("UnusedVariable")
  private @Nullable ServedFiles received;

  /** Takes a {@link #real} path, so that the folder which Python checks is the one replaced. */
  SaveTarget(Path target) {
    super(target);
    this.target = target;
  }

  /** Follows the links in an absolute path, although some of its folders may not exist yet. */
  static Path real(Path path) {
    Path found = Objects.requireNonNull(path.getRoot());
    for (Path name : path) {
      found = found.resolve(name).normalize();
      try {
        found = found.toRealPath();
      } catch (IOException e) {
        // The save makes it, or says why it cannot.
      }
    }
    return found;
  }

  @Override
  synchronized Map<String, ?> perform(Host host, String name, Wire request) throws IOException {
    if (isClosed) {
      throw new IOException("the save has been given up");
    }
    if (name.equals("stage")) {
      ServedFiles staged = new ServedFiles(stage(host, request));
      received = staged;
      return Map.of("callback", staged.register(host));
    }
    if (name.equals("publish")) {
      publish(Objects.requireNonNull(workspace).folder.resolve("model"));
      return Map.of();
    }
    return super.perform(host, name, request);
  }

  /** Writes beside the target, since a rename cannot leave its file system. */
  private Path stage(Host host, Wire request) throws IOException {
    Scratch made = new Scratch(Files.createDirectories(target.resolve("..").normalize()));
    workspace = made;
    Path folder = made.folder.resolve("model");
    for (Wire file : request.get("files").items()) {
      Path copy = inside(folder, file.get("name").text());
      Files.createDirectories(copy.getParent());
      try (InputStream in = host.open(URI.create(file.get("from").text()))) {
        Files.copy(in, copy);
      }
      try (FileChannel channel = FileChannel.open(copy, WRITE)) {
        channel.force(true);
      }
      forceFolder(copy.resolveSibling("."));
    }
    return folder;
  }

  private static void forceFolder(Path folder) {
    try (FileChannel channel = FileChannel.open(folder)) {
      channel.force(true);
    } catch (IOException e) {
      // Windows cannot open a folder.
    }
  }

  private static Path inside(Path folder, String name) throws IOException {
    try {
      Path path = folder.resolve(name).normalize();
      if (path.startsWith(folder)) {
        return path;
      }
    } catch (InvalidPathException e) {
      // The error below says so.
    }
    throw new IOException("no file here can have the name " + name);
  }

  /**
   * Plain Java cannot swap two folders. The old one is moved aside, and not into the workspace,
   * where a later process would remove it if this one were killed between the two moves.
   */
  private void publish(Path staged) throws IOException {
    if (!Files.exists(target)) {
      Files.move(staged, target, ATOMIC_MOVE);
      return;
    }
    if (target.getFileSystem().supportedFileAttributeViews().contains("posix")) {
      Files.setPosixFilePermissions(staged, Files.getPosixFilePermissions(target));
    }
    Path aside = target.resolveSibling("replaced-" + UUID.randomUUID());
    Files.move(target, aside, ATOMIC_MOVE);
    try {
      Files.move(staged, target, ATOMIC_MOVE);
    } catch (IOException e) {
      Files.move(aside, target, ATOMIC_MOVE);
      throw e;
    }
    forceFolder(target.resolveSibling("."));
    try {
      Files.move(aside, staged, ATOMIC_MOVE);
    } catch (IOException e) {
      // The save is whole, and the old model stays beside it.
    }
  }

  synchronized void close() {
    isClosed = true;
    if (workspace != null) {
      workspace.close();
    }
  }
}
