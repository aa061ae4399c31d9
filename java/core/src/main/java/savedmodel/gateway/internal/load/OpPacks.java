package savedmodel.gateway.internal.load;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Reference;
import java.net.JarURLConnection;
import java.net.URI;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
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
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.host.Callback;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;

/**
 * Tells Python which op packs are on the classpath. Python chooses, checks and unpacks them; {@code
 * gateway/_java/packs.py} is the other end.
 */
public class OpPacks extends Callback {
  private static final String ROOT = "META-INF/savedmodel-gateway/";
  private static final String MARKER = ROOT + "op-packs";
  private static final String MANIFEST = "manifest.json";
  private static final int MAX_MANIFEST_BYTES = 16 << 20;

  /**
   * Sends a request during which Python may ask about op packs.
   *
   * @param fields the values, as {@link Host#request} takes them
   */
  public static Wire request(String name, Map<String, ?> fields) {
    return new OpPacks().send(name, fields);
  }

  /** Sends a request whose callback is this object. */
  public final Wire send(String name, Map<String, ?> fields) {
    Map<String, Object> request = new HashMap<>(fields);
    request.put("callback", register());
    try {
      return Host.request(name, request);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  @Override
  protected Map<String, ?> answer(String name, Wire request) {
    try {
      Map<String, URL> markers = markers();
      if (name.equals("copy_pack")) {
        copy(Objects.requireNonNull(markers.get(request.get("label").text())), request);
        return Map.of();
      }
      List<Map<String, Object>> described = new ArrayList<>();
      for (Map.Entry<String, URL> marker : markers.entrySet()) {
        described.addAll(describe(marker.getKey(), marker.getValue()));
      }
      return Map.of("packs", described);
    } catch (IOException e) {
      throw new GatewayException(
          StatusCode.UNAVAILABLE, "The op packs on the classpath cannot be read: " + e, e);
    }
  }

  /** Finds the marker of each jar or folder that has packs, by the label of that jar or folder. */
  private static Map<String, URL> markers() throws IOException {
    Map<String, URL> found = new LinkedHashMap<>();
    ClassLoader context = Thread.currentThread().getContextClassLoader();
    ClassLoader own = OpPacks.class.getClassLoader();
    for (ClassLoader loader : Arrays.asList(context, own == context ? null : own)) {
      if (loader != null) {
        for (URL marker : Collections.list(loader.getResources(MARKER))) {
          found.putIfAbsent(marker.toString().replace(MARKER, "").replaceAll("!/$", ""), marker);
        }
      }
    }
    return found;
  }

  /** Gives the path of a jar or folder, or else describes each pack inside a nested jar. */
  private static List<Map<String, Object>> describe(String label, URL marker) throws IOException {
    if (marker.getProtocol().equals("file")) {
      Path root = ModelSource.toPath(marker).resolve("../../..").normalize();
      return List.of(Map.of("path", FileNames.bytes(root)));
    }
    JarURLConnection connection = connect(marker);
    URL jar = connection.getJarFileURL();
    if (jar.getProtocol().equals("file")
        && marker.getFile().indexOf("!/") == marker.getFile().lastIndexOf("!/")
        && MARKER.equals(connection.getEntryName())) {
      return List.of(Map.of("path", FileNames.bytes(ModelSource.toPath(jar))));
    }
    return describeNested(label, connection);
  }

  private static JarURLConnection connect(URL marker) throws IOException {
    if (marker.openConnection() instanceof JarURLConnection connection) {
      connection.setUseCaches(false); // so that closing the jar does not close the class loader's
      return connection;
    }
    throw new IOException(
        "this class loader cannot list " + marker + "; put the pack on the JVM's own classpath");
  }

  private static List<Map<String, Object>> describeNested(String label, JarURLConnection connection)
      throws IOException {
    List<Map<String, Object>> described = new ArrayList<>();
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
              Map.of(
                  "label",
                  label,
                  "folder",
                  folder,
                  "manifest",
                  manifest,
                  "stamp",
                  stamp.toString()));
        }
      }
    }
    return described;
  }

  /**
   * Zips the files that Python asks for, since it cannot open a jar inside a jar. Python objects to
   * a file that is missing, or longer than it should be.
   */
  private static void copy(URL marker, Wire request) throws IOException {
    Path into = Path.of(URI.create(request.get("into").text()));
    byte[] buffer = new byte[1 << 16];
    try (JarFile jar = connect(marker).getJarFile();
        ZipOutputStream zip =
            ModelSource.zip(new BufferedOutputStream(Files.newOutputStream(into)))) {
      for (Wire file : request.get("files").items()) {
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
