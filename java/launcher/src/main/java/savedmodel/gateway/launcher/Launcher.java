package savedmodel.gateway.launcher;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/**
 * Runs the core's commands for {@code java -jar RUNTIME}, from a copy of the core jar inside the
 * runtime jar. The copy stays packed, so that its classes never meet those of an application's own
 * core. It is read into memory, since the host may have no folder that can be written.
 */
final class Launcher extends ClassLoader {
  /** {@code gateway/_pack/runtime/packing.py} puts the core jar here. */
  private static final String CORE = "/META-INF/savedmodel-gateway/runtime/core.zip";

  private final Map<String, byte[]> files = new HashMap<>();

  private Launcher() throws IOException {
    super(Launcher.class.getClassLoader());
    try (ZipInputStream core = new ZipInputStream(Launcher.class.getResourceAsStream(CORE))) {
      for (ZipEntry entry = core.getNextEntry(); entry != null; entry = core.getNextEntry()) {
        files.put(entry.getName(), core.readAllBytes());
      }
    }
  }

  @Override
  protected Class<?> findClass(String name) throws ClassNotFoundException {
    byte[] code = files.get(name.replace('.', '/') + ".class");
    if (code == null) {
      throw new ClassNotFoundException(name);
    }
    return defineClass(name, code, 0, code.length);
  }

  @Override
  public InputStream getResourceAsStream(String name) {
    byte[] content = files.get(name);
    return content == null ? super.getResourceAsStream(name) : new ByteArrayInputStream(content);
  }

  public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
    new Launcher()
        .loadClass("savedmodel.gateway.Gateway")
        .getMethod("main", String[].class)
        .invoke(null, (Object) arguments);
  }
}
