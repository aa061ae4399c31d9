package savedmodel.gateway.internal.load;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Reference;
import java.net.URI;
import java.net.URL;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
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
  private static final String MARKER = PackFiles.MARKER;
  private static final String MANIFEST = "manifest.json";
  private static final int MAX_MANIFEST_BYTES = 16 << 20;

  /**
   * Sends a request during which Python may ask about op packs.
   *
   * @param fields the values, as {@link Host#request} takes them
   */
  public static Wire request(Host host, String name, Map<String, ?> fields) {
    return new OpPacks().send(host, name, fields);
  }

  /** Sends a request whose callback is this object. */
  public final Wire send(Host host, String name, Map<String, ?> fields) {
    Map<String, Object> request = new HashMap<>(fields);
    request.put("callback", register(host));
    try {
      return host.request(name, request);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  @Override
  protected Map<String, ?> answer(Host host, String name, Wire request) {
    if (!name.equals("copy_pack")) {
      return Map.of("packs", described(host.sharesFiles()));
    }
    try {
      copy(Objects.requireNonNull(markers().get(request.get("label").text())), request, host);
      return Map.of();
    } catch (IOException e) {
      throw unreadable(e);
    }
  }

  /** Gives the path of each jar or folder that Python can open, and else describes its packs. */
  public static List<Map<String, Object>> described(boolean sharesFiles) {
    List<Map<String, Object>> described = new ArrayList<>();
    try {
      for (Map.Entry<String, URL> marker : markers().entrySet()) {
        Optional<Path> path = PackFiles.pathOf(marker.getValue());
        if (sharesFiles && path.isPresent()) {
          described.add(Map.of("path", FileNames.bytes(path.get())));
        } else {
          described.addAll(describe(marker.getKey(), marker.getValue()));
        }
      }
    } catch (IOException e) {
      throw unreadable(e);
    }
    return described;
  }

  private static GatewayException unreadable(IOException cause) {
    return new GatewayException(
        StatusCode.UNAVAILABLE, "The op packs on the classpath cannot be read: " + cause, cause);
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

  private static List<Map<String, Object>> describe(String label, URL marker) throws IOException {
    List<Map<String, Object>> described = new ArrayList<>();
    try (PackFiles files = new PackFiles(marker)) {
      SortedMap<String, String> stamps = files.stamps();
      for (String name : stamps.keySet()) {
        String folder = name.substring(0, name.indexOf('/', files.root.length()) + 1);
        if (name.equals(folder + MANIFEST)) {
          try (InputStream in = files.open(name)) {
            byte[] manifest = in.readNBytes(MAX_MANIFEST_BYTES + 1);
            String stamp = stamps.subMap(folder, folder + Character.MAX_VALUE).toString();
            described.add(
                Map.of("label", label, "folder", folder, "manifest", manifest, "stamp", stamp));
          }
        }
      }
    }
    return described;
  }

  /**
   * Zips the files that Python asks for, since it cannot open them. Python objects to a file that
   * is missing, or longer than it should be.
   */
  private static void copy(URL marker, Wire request, Host host) throws IOException {
    URI into = URI.create(request.get("into").text());
    byte[] buffer = new byte[1 << 16];
    try (PackFiles files = new PackFiles(marker);
        ZipOutputStream zip = ModelSource.zip(new BufferedOutputStream(host.create(into)))) {
      Set<String> names = files.stamps().keySet();
      for (Wire file : request.get("files").items()) {
        String name = file.get("name").text();
        if (!names.contains(name)) {
          continue;
        }
        zip.putNextEntry(new ZipEntry(name));
        try (InputStream in = files.open(name)) {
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
