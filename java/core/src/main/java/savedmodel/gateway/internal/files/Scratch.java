package savedmodel.gateway.internal.files;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Owns a temporary folder, and holds a lock in it. The kernel frees the lock of a killed process,
 * so the next one that makes such a folder can tell that the old one is abandoned, and removes it.
 */
public final class Scratch implements AutoCloseable {
  private static final String PREFIX = "gateway-java-";
  private static final String LOCK = ".lock";

  /**
   * This JVM's folders begin so, in every class loader. Their locks must not be tried, since a
   * process loses its lock when it closes any channel to the file.
   */
  private static final String OURS =
      PREFIX
          + ProcessHandle.current().pid()
          + "-"
          + ProcessHandle.current().info().startInstant().orElse(Instant.EPOCH).toEpochMilli()
          + "-";

  private static final Set<Path> swept = ConcurrentHashMap.newKeySet();

  public final Path folder;
  private final FileChannel lock;

  /** Makes it in the JVM's temporary folder. */
  public Scratch() throws IOException {
    this(Path.of(System.getProperty("java.io.tmpdir")));
  }

  public Scratch(Path parent) throws IOException {
    folder = Files.createTempDirectory(parent.toAbsolutePath(), OURS);
    Path unlocked = folder.resolve(".unlocked");
    lock = FileChannel.open(unlocked, CREATE_NEW, WRITE);
    if (isTaken(lock)) {
      Files.move(unlocked, folder.resolve(LOCK)); // so that nobody ever sees it free
    }
    if (swept.add(parent)) {
      removeAbandoned(parent, Folders.owner(folder));
    }
  }

  private static boolean isTaken(FileChannel file) {
    try {
      return file.tryLock() != null;
    } catch (IOException | OverlappingFileLockException e) {
      return false; // the file system has no locks, or another class loader is removing it
    }
  }

  private static void removeAbandoned(Path parent, int user) {
    try (DirectoryStream<Path> children = Files.newDirectoryStream(parent)) {
      for (Path child : children) {
        String name = child.getFileName().toString();
        if (name.startsWith(PREFIX) && !name.startsWith(OURS)) {
          removeIfAbandoned(child, user);
        }
      }
    } catch (IOException | DirectoryIteratorException e) {
      // A temporary folder need not be one that can be listed.
    }
  }

  private static void removeIfAbandoned(Path other, int user) {
    try {
      if (Folders.owner(other) == user) {
        try (FileChannel file = FileChannel.open(other.resolve(LOCK), WRITE, NOFOLLOW_LINKS)) {
          if (isTaken(file)) {
            remove(other);
          }
        }
      }
    } catch (IOException e) {
      // Its owner is making or removing it, or another process has removed it first.
    }
  }

  /** Removes the lock last, so that what a kill leaves is still known to be abandoned. */
  private static void remove(Path folder) throws IOException {
    try (DirectoryStream<Path> children = Files.newDirectoryStream(folder)) {
      for (Path child : children) {
        if (!child.endsWith(LOCK)) {
          Folders.remove(child);
        }
      }
    }
    Folders.remove(folder);
  }

  /** Has the folder removed when the JVM exits, after the files that are marked so later. */
  public void keepUntilExit() {
    folder.toFile().deleteOnExit();
    folder.resolve(LOCK).toFile().deleteOnExit();
  }

  @Override
  public void close() {
    try (lock) {
      remove(folder);
    } catch (IOException e) {
      // It is now unlocked, so a later process removes it.
    }
  }
}
