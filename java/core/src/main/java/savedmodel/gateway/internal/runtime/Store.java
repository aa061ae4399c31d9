package savedmodel.gateway.internal.runtime;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.files.Cache;
import savedmodel.gateway.internal.files.Folders;
import savedmodel.gateway.internal.runtime.Layer.Entry;

/**
 * Has a runtime's layers whole in a cache, and keeps them there for as long as it is reachable. Any
 * number of processes may open one at once, but only one thread of a JVM. {@code
 * gateway/_files/store.py} describes the layout, which op packs share.
 */
public final class Store {
  private static final String FOLDER = "unpacked";

  public final Cache cache;
  private final Path root;
  private final boolean canWrite;
  private final Uses uses;

  private Store(Cache cache) throws IOException {
    this.cache = cache;
    root = cache.folder.resolve(FOLDER);
    cache.trusted(Folders.make(root));
    canWrite = Files.isWritable(root);
    uses = new Uses(root, canWrite);
  }

  /** Uses the first cache that has the layers or can take them. */
  public static Store open(List<Layer> layers, Care care) {
    StringBuilder tried = new StringBuilder();
    StatusCode code = StatusCode.UNAVAILABLE;
    for (Cache.Place place : Cache.places()) {
      String why;
      try {
        return new Store(place.open()).having(layers, care);
      } catch (GatewayException e) {
        if (e.code() == StatusCode.DATA_LOSS) {
          throw e;
        }
        code = e.code();
        why = e.getMessage();
      } catch (InvalidPathException e) {
        why = "Java cannot spell its name: start Java with LANG=C.UTF-8.";
      } catch (IOException e) {
        code = isFull(e) ? StatusCode.RESOURCE_EXHAUSTED : StatusCode.UNAVAILABLE;
        why = worded(e);
      }
      tried.append("\n  ").append(place).append(": ").append(why);
    }
    throw new GatewayException(
        code,
        "The runtime in "
            + layers.get(0).label
            + " cannot be unpacked. Tried:"
            + tried
            + "\n"
            + Cache.CURE
            + " For a read-only host, run the command `unpack` when the image is built.");
  }

  private static boolean isFull(IOException failure) {
    String message = String.valueOf(failure.getMessage());
    return message.contains("No space left") || message.contains("quota exceeded");
  }

  private static String worded(IOException failure) {
    if (failure instanceof AccessDeniedException denied) {
      return "this user has no access to " + denied.getFile() + ".";
    }
    if (failure instanceof FileAlreadyExistsException taken) {
      return taken.getFile() + " is not a folder.";
    }
    return "it cannot be written (" + failure.getMessage() + ").";
  }

  public Path folder(Layer layer) {
    return root.resolve(layer.name());
  }

  /** Returns the file in which users of a layer lock its byte. */
  public Path usesFile() {
    return root.resolve(Uses.FILE);
  }

  public long byteOf(Layer layer) {
    return Uses.byteOf(layer.name());
  }

  private Store having(List<Layer> layers, Care care) throws IOException {
    try {
      List<Unpacked> pending = new ArrayList<>();
      for (Layer layer : layers) {
        uses.add(layer.name());
        Unpacked unpacked = new Unpacked(layer, cache, folder(layer));
        if (!unpacked.doubtful(care, canWrite).isEmpty()) {
          pending.add(unpacked);
        } else if (unpacked.isOnNoexec()) {
          throw noexec();
        }
      }
      for (Unpacked unpacked : pending) {
        if (canWrite) {
          repair(unpacked, care);
        } else {
          check(unpacked, care);
        }
      }
      uses.tidy();
      return this;
    } catch (IOException | RuntimeException e) {
      uses.close();
      throw e;
    }
  }

  private static GatewayException noexec() {
    return new GatewayException(
        StatusCode.FAILED_PRECONDITION, "it is mounted noexec, so no code can run from it.");
  }

  private static void check(Unpacked unpacked, Care care) throws IOException {
    List<Entry> damaged = unpacked.damaged(unpacked.doubtful(care, false));
    if (!damaged.isEmpty()) {
      throw new GatewayException(
          StatusCode.UNAVAILABLE,
          "it cannot be written, and "
              + (Files.exists(unpacked.folder)
                  ? unpacked.folder.resolve(damaged.get(0).path()) + " is missing or damaged."
                  : "it does not hold this runtime."));
    }
  }

  private void repair(Unpacked unpacked, Care care) throws IOException {
    // Others must not be able to open this file, or they could hold up every writer.
    try (FileChannel turn =
        FileChannel.open(root.resolve(".lock"), Set.of(CREATE, WRITE), Folders.mode("rw-------"))) {
      turn.lock();
      List<Entry> doubtful = unpacked.doubtful(care, true);
      if (doubtful.isEmpty()) {
        return; // another process has done it meanwhile
      }
      List<Entry> damaged = unpacked.damaged(doubtful);
      if (damaged.isEmpty() && care != Care.DURABLE) {
        try {
          unpacked.repair(damaged, care);
        } catch (IOException e) {
          // It is whole, and a mark that cannot be renewed only makes the next start read it again.
        }
        return;
      }
      if (!Folders.runsCode(root)) {
        throw noexec();
      }
      unpacked.removeDraft();
      makeRoom(damaged.stream().mapToLong(Entry::size).sum());
      try {
        unpacked.repair(damaged, care);
      } catch (IOException e) {
        if (!isFull(e)) {
          throw e;
        }
        uses.removeUnused(0); // a quota does not show in the free space
        unpacked.repair(damaged, care);
      }
    }
  }

  /** Refuses before it writes, since a disk that fills up harms the rest of the application. */
  private void makeRoom(long bytes) throws IOException {
    if (root.toFile().getUsableSpace() < bytes) {
      uses.removeUnused(0);
    }
    long free = root.toFile().getUsableSpace();
    if (free < bytes && root.toFile().getTotalSpace() > 0) {
      throw new GatewayException(
          StatusCode.RESOURCE_EXHAUSTED,
          "it needs " + (bytes / 1_000_000 + 1) + " MB, and " + free / 1_000_000 + " MB are free.");
    }
  }
}
