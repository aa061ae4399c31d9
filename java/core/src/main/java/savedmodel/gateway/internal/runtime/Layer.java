package savedmodel.gateway.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLConnection;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.files.Checksums;

/**
 * Stands for one set of files in a runtime jar, which is the base, the engine or the tools, and
 * holds its list of contents. {@code gateway/_pack/runtime/layer.py} writes it, and docs/formats.md
 * describes it.
 */
public final class Layer {
  public static final String ROOT = "META-INF/savedmodel-gateway/runtime/";
  static final String FORMAT = "1";
  static final int ID_DIGITS = 16;
  private static final int MAX_BYTES = 16 << 20;

  /**
   * Says what one file must hold. Its SHA-256 would find no more damage, and take as long as all
   * the rest.
   */
  record Entry(long crc32, long size, String path) {}

  final String kind;

  /** Messages use this name for the jar or folder that it is in. */
  public final String label;

  private final ClassLoader loader;
  private final String text;
  private final String[] lines;

  Layer(String kind, ClassLoader loader, URL list) {
    this.kind = kind;
    this.loader = loader;
    String address = list.toString();
    int end = address.lastIndexOf(ROOT);
    end = end < 0 ? address.length() : address.startsWith("!/", end - 2) ? end - 2 : end;
    this.label = address.substring(address.startsWith("jar:file:") ? 9 : 0, end);
    try {
      URLConnection connection = list.openConnection();
      connection.setUseCaches(false); // a cached jar stays open after its class loader has gone
      try (InputStream in = connection.getInputStream()) {
        this.text = new String(in.readNBytes(MAX_BYTES), UTF_8);
      }
    } catch (IOException e) {
      throw damaged("its list of contents cannot be read (" + e + ")");
    }
    this.lines = text.split("\n", -1);
  }

  /** Returns the rest of each line that begins with the word. */
  public List<String> all(String word) {
    String head = word + " ";
    List<String> found = new ArrayList<>();
    for (String line : lines) {
      if (line.startsWith(head)) {
        found.add(line.substring(head.length()));
      }
    }
    return found;
  }

  public String get(String word) {
    List<String> found = all(word);
    if (found.isEmpty()) {
      throw damaged("its list of contents has no line \"" + word + "\"");
    }
    return found.get(0);
  }

  /** Returns the name of its folder, in the jar and in the cache, which stands for its content. */
  public String name() {
    String id = get("id");
    if (!isId(id)) {
      throw damaged("its id is not a checksum");
    }
    return kind + "-" + id;
  }

  static boolean isId(String id) {
    boolean isHex = id.length() == ID_DIGITS;
    for (int i = 0; i < id.length(); i++) {
      isHex &= HexFormat.isHexDigit(id.charAt(i));
    }
    return isHex;
  }

  List<Entry> files() {
    List<Entry> found = new ArrayList<>();
    for (String line : all("file")) {
      String[] parts = line.split(" ", 4);
      try {
        found.add(
            new Entry(Long.parseLong(parts[1], 16), Long.parseUnsignedLong(parts[2]), parts[3]));
      } catch (NumberFormatException | ArrayIndexOutOfBoundsException e) {
        throw damaged("a line of its list of contents cannot be read");
      }
      if (parts[3].startsWith("/") || ("/" + parts[3] + "/").contains("/../")) {
        throw damaged(parts[3] + " lies outside its folder");
      }
    }
    return found;
  }

  /**
   * Returns the first block of a file that {@link Calls} must restore, and the one after the last.
   */
  long[] rewritten(Entry file) {
    for (String line : all("calls")) {
      String[] parts = line.split(" ", 3);
      if (parts[2].equals(file.path())) {
        return new long[] {Long.parseLong(parts[0]), Long.parseLong(parts[1])};
      }
    }
    return new long[2];
  }

  /** Checks the list against its id. Only unpacking does, since a first digest is slow to make. */
  void checkList() {
    String rest = text.replace("id " + get("id") + "\n", "");
    if (!HexFormat.of()
        .formatHex(Checksums.sha256().digest(rest.getBytes(UTF_8)))
        .startsWith(get("id"))) {
      throw damaged("its list of contents does not match its checksum");
    }
  }

  /** Opens a file, which is compressed with gzip. */
  InputStream open(Entry file) {
    InputStream in = loader.getResourceAsStream(ROOT + name() + "/files/" + file.path() + ".gz");
    if (in == null) {
      throw damaged("it lacks " + file.path());
    }
    return in;
  }

  GatewayException damaged(String why) {
    return new GatewayException(
        StatusCode.DATA_LOSS,
        "The runtime in "
            + label
            + " is damaged: "
            + why
            + ". Download or build it again. A fat jar must keep all of "
            + ROOT
            + " unchanged.");
  }
}
