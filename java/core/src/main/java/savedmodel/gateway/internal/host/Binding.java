package savedmodel.gateway.internal.host;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.internal.files.Cache;
import savedmodel.gateway.internal.files.Folders;
import savedmodel.gateway.internal.files.Scratch;
import savedmodel.gateway.internal.jni.Native;

/** Loads the JNI binding for this class loader. It must be called on a thread of our own. */
final class Binding {
  private Binding() {}

  static void load(Path library) throws IOException {
    Thread thread = Thread.currentThread();
    String name = thread.getName();
    // The binding learns from this where its class is, which shading may have moved.
    thread.setName(Native.class.getName().replace('.', '/'));
    try {
      System.load(library.toString());
    } catch (UnsatisfiedLinkError e) {
      if (!String.valueOf(e.getMessage()).contains("another classloader")) {
        throw e;
      }
      loadCopy(library);
    } finally {
      thread.setName(name);
    }
  }

  /** The JVM gives a file to one class loader only. A copy links to the core that is loaded. */
  private static void loadCopy(Path library) throws IOException {
    String temporary = System.getProperty("java.io.tmpdir");
    String why = "is mounted noexec";
    try {
      if (loadsCopyIn(Path.of(temporary), library)) {
        return;
      }
    } catch (IOException e) {
      why = "cannot be written";
    }
    for (Cache.Place place : Cache.places()) {
      try {
        if (loadsCopyIn(place.open().folder, library)) {
          return;
        }
      } catch (IOException | InvalidPathException | GatewayException e) {
        // The error below says what all of these places lack.
      }
    }
    throw new IOException(
        "a second class loader needs its own copy. The temporary folder "
            + temporary
            + " "
            + why
            + ", and the cache will not do either. "
            + Cache.CURE);
  }

  private static boolean loadsCopyIn(Path parent, Path library) throws IOException {
    try (Scratch scratch = new Scratch(parent)) {
      boolean runsCode = Folders.runsCode(scratch.folder);
      if (runsCode) {
        System.load(Files.copy(library, scratch.folder.resolve(library.getFileName())).toString());
      }
      return runsCode;
    }
  }
}
