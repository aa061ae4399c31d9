package savedmodel.gateway.internal.load;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.JarURLConnection;
import java.net.URL;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;

/**
 * Tells Python which op packs are on the classpath. Python chooses, checks and unpacks them; {@code
 * gateway/_java/packs.py} is the other end. An instance serves one request, on one thread.
 */
public final class OpPacks {
  private static final String ROOT = "META-INF/savedmodel-gateway/";
  private static final String MARKER = ROOT + "op-packs";
  private static final String MANIFEST = "manifest.json";
  private static final int MAX_MANIFEST_BYTES = 16 << 20;

  /** Each has the path of a jar or folder, or else describes one pack inside a nested jar. */
  private final List<Map<String, Object>> described = new ArrayList<>();

  private final Map<String, URL> markers = new LinkedHashMap<>();
  private final List<ModelSource.Local> copies = new ArrayList<>();

  private OpPacks() {}

  /**
   * Sends a request with the packs in its field "packs". Python cannot open a jar inside a jar: if
   * it needs such a pack and has not cached it, it asks for a copy, and the request is repeated.
   */
  public static Wire request(String name, Map<String, ?> fields) {
    OpPacks packs = new OpPacks();
    packs.find();
    Map<String, Object> request = new HashMap<>(fields);
    request.put("packs", packs.described);
    try {
      while (true) {
        Wire reply = Host.request(name, request);
        if (!reply.has("copy_needed")) {
          return reply;
        }
        packs.copy(reply.get("copy_needed"));
      }
    } finally {
      for (ModelSource.Local copy : packs.copies) {
        copy.close();
      }
    }
  }

  private void find() {
    try {
      ClassLoader context = Thread.currentThread().getContextClassLoader();
      ClassLoader own = OpPacks.class.getClassLoader();
      search(context);
      search(own == context ? null : own);
      for (Map.Entry<String, URL> marker : markers.entrySet()) {
        describe(marker.getKey(), marker.getValue());
      }
    } catch (IOException e) {
      throw new GatewayException(
          StatusCode.UNAVAILABLE, "The op packs on the classpath cannot be read: " + e, e);
    }
  }

  private void search(@Nullable ClassLoader loader) throws IOException {
    if (loader != null) {
      for (URL marker : Collections.list(loader.getResources(MARKER))) {
        markers.putIfAbsent(marker.toString().replace(MARKER, "").replaceAll("!/$", ""), marker);
      }
    }
  }

  private void describe(String label, URL marker) throws IOException {
    if (marker.getProtocol().equals("file")) {
      Path root = ModelSource.toPath(marker).resolve("../../..").normalize();
      described.add(Map.of("path", FileNames.bytes(root)));
      return;
    }
    JarURLConnection connection = connect(marker);
    URL jar = connection.getJarFileURL();
    if (jar.getProtocol().equals("file")
        && marker.getFile().indexOf("!/") == marker.getFile().lastIndexOf("!/")
        && MARKER.equals(connection.getEntryName())) {
      described.add(Map.of("path", FileNames.bytes(ModelSource.toPath(jar))));
    } else {
      describeNested(label, connection);
    }
  }

  private static JarURLConnection connect(URL marker) throws IOException {
    if (marker.openConnection() instanceof JarURLConnection connection) {
      connection.setUseCaches(false); // so that closing the jar does not close the class loader's
      return connection;
    }
    throw new IOException(
        "this class loader cannot list " + marker + "; put the pack on the JVM's own classpath");
  }

  private void describeNested(String label, JarURLConnection connection) throws IOException {
    String root = connection.getEntryName().replace(MARKER, ROOT);
    try (JarFile jar = connection.getJarFile()) {
      StringBuilder stamp = new StringBuilder();
      List<String> folders = new ArrayList<>();
      for (JarEntry entry : Collections.list(jar.entries())) {
        String name = entry.getName();
        if (name.startsWith(root)) {
          stamp
              .append(name)
              .append(' ')
              .append(entry.getCrc())
              .append(' ')
              .append(entry.getCompressedSize());
          String folder = name.substring(0, name.indexOf('/', root.length()) + 1);
          if (name.equals(folder + MANIFEST)) {
            folders.add(folder);
          }
        }
      }
      Collections.sort(folders);
      for (String folder : folders) {
        try (InputStream in = jar.getInputStream(jar.getEntry(folder + MANIFEST))) {
          byte[] manifest = in.readNBytes(MAX_MANIFEST_BYTES + 1);
          described.add(
              new HashMap<>(
                  Map.of(
                      "label",
                      label,
                      "folder",
                      folder,
                      "manifest",
                      manifest,
                      "stamp",
                      stamp.toString())));
        }
      }
    }
  }

  private void copy(Wire need) {
    String label = need.get("label").text();
    URL marker = Objects.requireNonNull(markers.get(label));
    ModelSource.Local copy =
        ModelSource.copy(label, out -> write(marker, need.get("files").items(), out));
    copies.add(copy);
    for (Map<String, Object> pack : described) {
      if (label.equals(pack.get("label")) && need.get("folder").text().equals(pack.get("folder"))) {
        pack.put("copy", copy.path);
      }
    }
  }

  /**
   * Zips the files. Python is left to object to one that is missing, or longer than it should be.
   */
  private static void write(URL marker, List<Wire> files, OutputStream out) throws IOException {
    byte[] buffer = new byte[1 << 16];
    try (JarFile jar = connect(marker).getJarFile();
        ZipOutputStream zip = ModelSource.zip(out)) {
      for (Wire file : files) {
        ZipEntry entry = jar.getEntry(file.get("name").text());
        if (entry == null) {
          continue;
        }
        zip.putNextEntry(new ZipEntry(file.get("name").text()));
        try (InputStream in = jar.getInputStream(entry)) {
          long left = file.get("size").number();
          int count;
          while (left >= 0 && (count = in.read(buffer)) >= 0) {
            zip.write(buffer, 0, count);
            left -= count;
          }
        }
      }
    }
  }
}
