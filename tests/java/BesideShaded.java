import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.Arrays;

/** JAR ARGUMENT...: runs the jar's own CallOnce, and then this classpath's. */
public final class BesideShaded {
  private BesideShaded() {}

  public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
    String[] rest = Arrays.copyOfRange(arguments, 1, arguments.length);
    URL[] jar = {Path.of(arguments[0]).toUri().toURL()};
    try (URLClassLoader shaded = new URLClassLoader(jar, ClassLoader.getPlatformClassLoader())) {
      shaded.loadClass("CallOnce").getMethod("main", String[].class).invoke(null, (Object) rest);
    }
    CallOnce.main(rest);
  }
}
