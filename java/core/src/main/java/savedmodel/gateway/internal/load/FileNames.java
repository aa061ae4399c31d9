package savedmodel.gateway.internal.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.net.URLDecoder;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.Objects;
import java.util.regex.Pattern;

/** Finds the bytes by which the operating system knows a file. */
public final class FileNames {
  private FileNames() {}

  /** Goes through the URI, because {@code toString} loses non-ASCII bytes where LANG is unset. */
  public static byte[] bytes(Path path) {
    if (File.separatorChar != '/') { // Windows has text for names
      return path.toAbsolutePath().toString().getBytes(UTF_8);
    }
    String escaped = path.toUri().getRawPath().replace("+", "%2B");
    return URLDecoder.decode(escaped, ISO_8859_1).getBytes(ISO_8859_1);
  }

  /** Returns the last part of the path, with one character for each byte. */
  static String last(Path path) {
    if (!path.getFileSystem().equals(FileSystems.getDefault())) {
      String name = Objects.toString(path.getFileName(), "").replaceFirst("/$", "");
      return new String(name.getBytes(UTF_8), ISO_8859_1);
    }
    String[] parts = new String(bytes(path), ISO_8859_1).split(Pattern.quote(File.separator), -1);
    int index = parts.length - 1;
    return parts[index > 0 && parts[index].isEmpty() ? index - 1 : index];
  }
}
