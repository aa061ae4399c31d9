package savedmodel.gateway.internal.runtime;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.files.Folders;

/**
 * Tells other processes which layers of a cache this one uses, and removes those that nobody does.
 *
 * <p>Each layer has a byte in one file. Its users share a lock on that, and whoever removes the
 * layer takes the lock alone. The time of its folder says when it was last started.
 */
final class Uses implements Closeable {
  static final String FILE = ".uses";

  /** An unused layer stays for a while, for a rollback or for a job that runs now and then. */
  private static final Duration KEPT_FOR = Duration.ofDays(7);

  private static final int KEPT_OF_A_KIND = 3;

  private final Path root;
  private final @Nullable FileChannel file;
  private final List<String> ours = new ArrayList<>();
  private final boolean canWrite;

  Uses(Path root, boolean canWrite) throws IOException {
    this.root = root;
    this.canWrite = canWrite;
    Path path = root.resolve(FILE);
    if (canWrite) {
      file = FileChannel.open(path, Set.of(CREATE, READ, WRITE), Folders.mode("rw-r--r--"));
    } else {
      file = Files.isReadable(path) ? FileChannel.open(path, READ) : null;
    }
  }

  /** Returns the byte of the layer in a folder of this name, or -1 if it is no layer's. */
  static long byteOf(String name) {
    String id = name.replace(Unpacked.DRAFT, "").substring(name.indexOf('-') + 1);
    return Layer.isId(id) ? HexFormat.fromHexDigitsToLong(id) >>> 2 : -1;
  }

  /** Keeps a layer from being removed. It waits if that has begun. */
  void add(String name) throws IOException {
    ours.add(name);
    try {
      if (file != null) {
        file.lock(byteOf(name), 1, true);
      }
    } catch (OverlappingFileLockException e) {
      // Another class loader of this JVM holds it.
    }
  }

  /** Notes that our layers were started, and removes others that are old or too many. */
  void tidy() {
    try {
      if (canWrite) {
        for (String name : ours) {
          Files.setLastModifiedTime(
              root.resolve(name), FileTime.fromMillis(System.currentTimeMillis()));
        }
        removeUnused(KEPT_OF_A_KIND);
      }
    } catch (IOException e) {
      // The runtime is whole, so a cache that cannot be tidied is no reason to fail.
    }
  }

  /** Removes unused layers, but for that many of each kind that are whole and recent. */
  void removeUnused(int kept) throws IOException {
    List<Path> others = new ArrayList<>();
    try (DirectoryStream<Path> children = Files.newDirectoryStream(root)) {
      for (Path child : children) {
        String name = child.getFileName().toString();
        if (byteOf(name) >= 0 && !ours.contains(name)) {
          others.add(child);
        }
      }
    }
    if (others.isEmpty() || file == null) {
      return;
    }
    Map<Path, Long> times = new HashMap<>();
    others.forEach(other -> times.put(other, other.toFile().lastModified()));
    others.sort(Comparator.comparing(other -> -times.getOrDefault(other, 0L)));
    Map<String, Integer> counts = new HashMap<>();
    for (Path other : others) {
      String name = other.getFileName().toString();
      try (FileLock alone = file.tryLock(byteOf(name), 1, false)) {
        // An application may have many op packs, so their number is not limited.
        int count = name.startsWith("ops-") ? 0 : 1;
        if (alone != null
            && !(kept > 0
                && isWorthKeeping(other)
                && counts.merge(name.split("-", -1)[0], count, Integer::sum) <= kept)) {
          Files.deleteIfExists(other.resolve(Unpacked.MARK)); // first, in case this is cut short
          Folders.remove(other);
        }
      } catch (OverlappingFileLockException e) {
        // It is in use in this JVM.
      }
    }
  }

  private static boolean isWorthKeeping(Path layer) {
    return Files.exists(layer.resolve(Unpacked.MARK))
        && !layer.toString().endsWith(Unpacked.DRAFT)
        && layer.toFile().lastModified() > System.currentTimeMillis() - KEPT_FOR.toMillis();
  }

  @Override
  public void close() throws IOException {
    if (file != null) {
      file.close();
    }
  }
}
