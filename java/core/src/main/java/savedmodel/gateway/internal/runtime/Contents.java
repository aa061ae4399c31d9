package savedmodel.gateway.internal.runtime;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.zip.CRC32;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.files.Folders;
import savedmodel.gateway.internal.jni.Threads;
import savedmodel.gateway.internal.runtime.Layer.Entry;

/** Writes a layer's files, and compares files with their checksums, on two threads. */
final class Contents {
  private Contents() {}

  /** Does something with one file, in a buffer that belongs to the thread. */
  private interface Work {
    void on(Entry file, byte[] buffer) throws IOException;
  }

  /** One file is most of a layer, so a second thread has time for all the others. */
  private static void forEach(List<Entry> files, Work work) throws IOException {
    Queue<Entry> left =
        new ConcurrentLinkedQueue<>(
            files.stream().sorted(Comparator.comparingLong(Entry::size).reversed()).toList());
    @Nullable Throwable[] failure = {null};
    Runnable drain =
        () -> {
          try {
            byte[] buffer = new byte[Calls.BLOCK];
            for (Entry file = left.poll(); file != null; file = left.poll()) {
              work.on(file, buffer);
            }
          } catch (IOException | RuntimeException | Error e) {
            failure[0] = e;
            while (left.poll() != null) {
              // The other thread then stops too.
            }
          }
        };
    Thread thread = new Thread(drain, "gateway-unpack");
    thread.setDaemon(true);
    thread.start();
    drain.run();
    Threads.join(thread);
    if (failure[0] instanceof IOException e) {
      throw e;
    } else if (failure[0] instanceof UncheckedIOException e) {
      throw e.getCause();
    } else if (failure[0] instanceof RuntimeException e) {
      throw e;
    } else if (failure[0] instanceof Error e) {
      throw e;
    }
  }

  static List<Entry> damaged(List<Entry> files, Path folder) throws IOException {
    List<Entry> found = Collections.synchronizedList(new ArrayList<>());
    forEach(
        files,
        (file, buffer) -> {
          if (!isIntact(file, folder.resolve(file.path()), buffer)) {
            found.add(file);
          }
        });
    return found;
  }

  private static boolean isIntact(Entry file, Path path, byte[] buffer) throws IOException {
    if (!Files.isRegularFile(path) || Files.size(path) != file.size()) {
      return false;
    }
    CRC32 checksum = new CRC32();
    try (InputStream in = new FileInputStream(path.toFile())) {
      for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
        checksum.update(buffer, 0, count);
      }
    }
    return checksum.getValue() == file.crc32();
  }

  static void write(Layer layer, List<Entry> files, Path folder) throws IOException {
    for (Entry file : files) {
      Path parent = folder;
      for (Path name : folder.relativize(folder.resolve(file.path() + "/..").normalize())) {
        parent = parent.resolve(name);
        if (!Files.isDirectory(parent)) {
          Files.deleteIfExists(parent);
          Folders.make(parent);
        }
      }
    }
    forEach(files, (file, buffer) -> write(layer, file, folder.resolve(file.path()), buffer));
  }

  private static void write(Layer layer, Entry file, Path path, byte[] buffer) throws IOException {
    Path draft = path.resolveSibling(path.getFileName() + Unpacked.DRAFT);
    Files.deleteIfExists(draft);
    Files.createFile(
        draft, Folders.mode(file.path().startsWith("bin/") ? "rwxr-xr-x" : "rw-r--r--"));
    try {
      try (OutputStream out = new FileOutputStream(draft.toFile())) {
        copy(layer, file, out, buffer);
      } catch (UncheckedIOException e) {
        throw e.getCause();
      }
      if (Files.isDirectory(path)) {
        Folders.remove(path);
      }
      Files.move(draft, path, ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  /** A failure to write is unchecked, which tells it from a failure to read the jar. */
  private static void copy(Layer layer, Entry file, OutputStream out, byte[] buffer) {
    CRC32 checksum = new CRC32();
    long left = file.size();
    long[] rewritten = layer.rewritten(file);
    try (InputStream packed = layer.open(file);
        InputStream in = new GZIPInputStream(packed, 64 << 10)) {
      int count;
      while (left >= 0 && (count = in.readNBytes(buffer, 0, buffer.length)) > 0) {
        long block = (file.size() - left) / Calls.BLOCK;
        if (block >= rewritten[0] && block < rewritten[1]) {
          Calls.restore(buffer, block);
        }
        left -= count;
        checksum.update(buffer, 0, count);
        try {
          out.write(buffer, 0, count);
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
      }
    } catch (IOException e) {
      throw layer.damaged(file.path() + " cannot be read (" + e.getMessage() + ")");
    }
    if (left != 0 || checksum.getValue() != file.crc32()) {
      throw layer.damaged(file.path() + " does not match its checksum");
    }
  }
}
