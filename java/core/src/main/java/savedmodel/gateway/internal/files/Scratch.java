package savedmodel.gateway.internal.files;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;
import java.time.Instant;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Owns a temporary folder, of the same kind as {@code gateway/_files/scratch.py} makes. The kernel
 * frees the lock of a killed process, so the next process can tell that a folder is abandoned.
 */
public final class Scratch implements AutoCloseable {
  private static final String PREFIX = "gateway-tmp-";
  private static final String LOCK = "lock";
  private static final Set<Path> swept = ConcurrentHashMap.newKeySet();

  public final Path folder;
  private final FileChannel lock;

  /** Makes it in the JVM's temporary folder. */
  public Scratch() throws IOException {
    this(Path.of(System.getProperty("java.io.tmpdir")));
  }

  public Scratch(Path parent) throws IOException {
    Path made;
    FileChannel locked;
    do {
      made = Files.createTempDirectory(parent.toAbsolutePath(), ours());
      locked = share(made.resolve(LOCK));
    } while (locked == null);
    folder = made;
    lock = locked;
    if (swept.add(parent)) {
      removeAbandoned(parent, Files.getOwner(folder));
    }
  }

  /**
   * Returns how this process's folders begin. Their locks must not be tried, since Java loses its
   * lock when the process closes any channel to the file.
   */
  private static String ours() {
    return PREFIX + ProcessHandle.current().pid() + "-" + started() + "-";
  }

  /** On Linux this is the time that Python names its folders by, since both may be in a process. */
  private static String started() {
    try {
      String stat = Folders.kernelText("/proc/self/stat");
      return stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1)[19];
    } catch (IOException e) {
      Instant start = ProcessHandle.current().info().startInstant().orElse(Instant.EPOCH);
      return Long.toString(start.toEpochMilli());
    }
  }

  /** Returns null if another process has taken the new folder for abandoned, and removed it. */
  private static @Nullable FileChannel share(Path file) throws IOException {
    FileChannel channel;
    try {
      channel = FileChannel.open(file, CREATE, READ, WRITE);
    } catch (NoSuchFileException e) {
      return null;
    }
    boolean isFree = true;
    try {
      isFree = channel.tryLock(0, Long.MAX_VALUE, true) != null;
    } catch (IOException e) {
      // The file system has no locks.
    }
    if (isFree && Files.exists(file)) {
      return channel;
    }
    channel.close();
    return null;
  }

  private static boolean isTaken(FileChannel file) {
    try {
      return file.tryLock() != null;
    } catch (IOException | OverlappingFileLockException e) {
      return false; // the file system has no locks, or another class loader is removing it
    }
  }

  private static void removeAbandoned(Path parent, UserPrincipal user) {
    try (DirectoryStream<Path> children = Files.newDirectoryStream(parent)) {
      String ours = ours();
      for (Path child : children) {
        String name = child.getFileName().toString();
        if (name.startsWith(PREFIX) && !name.startsWith(ours)) {
          removeIfAbandoned(child, user);
        }
      }
    } catch (IOException | DirectoryIteratorException e) {
      // A temporary folder need not be one that can be listed.
    }
  }

  private static void removeIfAbandoned(Path other, UserPrincipal user) {
    try {
      if (Files.getOwner(other, NOFOLLOW_LINKS).equals(user)) {
        try (FileChannel file = FileChannel.open(other.resolve(LOCK), WRITE, NOFOLLOW_LINKS)) {
          if (isTaken(file)) {
            empty(other);
          }
        }
        Files.delete(other); // which fails unless it was emptied
      }
    } catch (IOException e) {
      // Its owner is making or removing it, or another process has removed it first.
    }
  }

  /** Removes the lock last, so that what a kill leaves is still known to be abandoned. */
  private static void empty(Path folder) throws IOException {
    try (DirectoryStream<Path> children = Files.newDirectoryStream(folder)) {
      for (Path child : children) {
        if (!child.endsWith(LOCK)) {
          Folders.remove(child);
        }
      }
    }
    Files.deleteIfExists(folder.resolve(LOCK));
  }

  /** Has the folder removed when the JVM exits, after the files that are marked so later. */
  public void keepUntilExit() {
    folder.toFile().deleteOnExit();
    folder.resolve(LOCK).toFile().deleteOnExit();
  }

  @Override
  public void close() {
    try {
      try (lock) {
        empty(folder);
      }
      Files.deleteIfExists(folder); // Windows keeps a folder that has an open file
    } catch (IOException e) {
      // It is now unlocked, so a later process removes it.
    }
  }
}
