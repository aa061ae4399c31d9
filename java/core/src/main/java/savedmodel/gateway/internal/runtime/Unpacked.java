package savedmodel.gateway.internal.runtime;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.attribute.PosixFilePermission.OTHERS_EXECUTE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import savedmodel.gateway.internal.files.Cache;
import savedmodel.gateway.internal.files.Folders;
import savedmodel.gateway.internal.runtime.Layer.Entry;

/**
 * Stands for one layer's folder in the cache, and checks and repairs it.
 *
 * <p>Reading 660 MB at each start would take too long. So every file is given the time of a mark
 * that is written last, and one that still has that time and its size is intact. Nor is it forced
 * to the disk. Instead the mark names the boot that wrote it, and after another the files are read
 * once.
 */
final class Unpacked {
  static final String MARK = ".checked";
  static final String DRAFT = ".part";
  private static final String DURABLE = "durable";
  private static final FileTime TIME = FileTime.fromMillis(946_684_800_000L);

  private final Layer layer;
  private final Cache cache;
  final Path folder;

  Unpacked(Layer layer, Cache cache, Path folder) {
    this.layer = layer;
    this.cache = cache;
    this.folder = folder;
  }

  private static String boot() throws IOException {
    return Folders.kernelText("/proc/sys/kernel/random/boot_id");
  }

  /** Lists the files that may be missing or damaged. It reads none of them. */
  List<Entry> doubtful(Care care, boolean canRepair) throws IOException {
    List<Entry> files = layer.files();
    Object time = null;
    try {
      cache.trusted(folder);
      Object marked = cache.trusted(folder.resolve(MARK)).get("lastModifiedTime");
      String mark = Files.readString(folder.resolve(MARK), ISO_8859_1);
      // A cache that cannot be written came with an image, which its own tools have checked.
      if (care == Care.USUAL && (!canRepair || mark.equals(DURABLE) || mark.equals(boot()))) {
        time = marked;
      }
    } catch (NoSuchFileException e) {
      if (!Files.exists(folder)) {
        return files;
      }
    }
    Set<Path> folders = new HashSet<>(Set.of(folder));
    List<Entry> found = new ArrayList<>();
    for (Entry file : files) {
      Path path = folder.resolve(file.path());
      try {
        for (Path above = path.getParent(); above != null && folders.add(above); ) {
          cache.trusted(above);
          above = above.getParent();
        }
        Map<String, Object> now = cache.trusted(path);
        if (time != null
            && time.equals(now.get("lastModifiedTime"))
            && Long.valueOf(file.size()).equals(now.get("size"))) {
          continue;
        }
      } catch (IOException e) {
        // It is missing, or a file is in the place of its folder.
      }
      found.add(file);
    }
    return found;
  }

  /** Reads the files, and lists those that do not match their checksums. */
  List<Entry> damaged(List<Entry> doubtful) throws IOException {
    return Files.exists(folder) ? Contents.damaged(doubtful, folder) : doubtful;
  }

  /**
   * Writes these files, and marks the folder as whole. A new folder appears at once. In an old one
   * each file does, since other processes may be running from it. Only one process may call this.
   */
  void repair(List<Entry> damaged, Care care) throws IOException {
    layer.checkList();
    boolean isNew = !Files.exists(folder);
    Path target = isNew ? draft() : folder;
    try {
      Contents.write(layer, damaged, Folders.make(target));
      mark(target, damaged.isEmpty() && isDurable() ? Care.DURABLE : care);
      if (isNew) {
        Files.move(target, folder, ATOMIC_MOVE);
      }
    } finally {
      removeDraft();
    }
  }

  private boolean isDurable() throws IOException {
    Path mark = folder.resolve(MARK);
    return Files.isRegularFile(mark) && Files.readString(mark, ISO_8859_1).equals(DURABLE);
  }

  /** Says whether it has a program that may be run, which its file system does not allow. */
  boolean isOnNoexec() throws IOException {
    for (String name : layer.all("executable")) {
      Path program = folder.resolve(name);
      if (!Files.isExecutable(program)) {
        return Files.getPosixFilePermissions(program).contains(OTHERS_EXECUTE);
      }
    }
    return false;
  }

  private Path draft() {
    return folder.resolveSibling(folder.getFileName() + DRAFT);
  }

  /** Removes what a process that failed or was killed had unpacked. */
  void removeDraft() throws IOException {
    Folders.remove(draft());
  }

  private void mark(Path target, Care care) throws IOException {
    for (Entry file : layer.files()) {
      Path path = target.resolve(file.path());
      if (!Files.getLastModifiedTime(path).equals(TIME)) {
        Files.setLastModifiedTime(path, TIME);
      }
      if (care == Care.DURABLE) {
        try (FileChannel channel = FileChannel.open(path, READ)) {
          channel.force(false);
        }
      }
    }
    Path draft = target.resolve(MARK + DRAFT);
    Files.deleteIfExists(draft);
    Files.createFile(draft, Folders.mode("rw-r--r--"));
    Files.writeString(draft, care == Care.DURABLE ? DURABLE : boot(), ISO_8859_1);
    Files.move(Files.setLastModifiedTime(draft, TIME), target.resolve(MARK), ATOMIC_MOVE);
  }
}
