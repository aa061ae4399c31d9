package savedmodel.gateway.internal.process;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLConnection;
import java.net.URLStreamHandler;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Shows the far side the runtime jars on the near side's classpath. It then finds and unpacks its
 * runtime as any JVM does, and reads only the files that its cache lacks.
 */
final class NearResources extends ClassLoader {
  private final Link link;

  NearResources(Link link) {
    super(null);
    this.link = link;
  }

  @Override
  protected Enumeration<URL> findResources(String name) throws IOException {
    List<URL> found = new ArrayList<>();
    for (Object address : link.ask(Object[].class, "find_resources", name)) {
      found.add(new URL(null, (String) address, handler(name, found.size())));
    }
    return Collections.enumeration(found);
  }

  private URLStreamHandler handler(String name, int index) {
    return new URLStreamHandler() {
      @Override
      protected URLConnection openConnection(URL address) {
        return new URLConnection(address) {
          @Override
          public void connect() {}

          @Override
          public InputStream getInputStream() throws IOException {
            return Streams.reading(link, "open_resource", name, index);
          }
        };
      }
    };
  }

  @Override
  public @Nullable InputStream getResourceAsStream(String name) {
    try {
      return Streams.reading(link, "open_resource", name, 0);
    } catch (IOException e) {
      return null; // as every class loader does
    }
  }
}
