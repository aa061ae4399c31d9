package savedmodel.gateway.internal.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.net.URLDecoder;
import java.nio.file.Path;

/** Finds the bytes by which the operating system knows a file. */
public final class FileNames {
  private FileNames() {}

  /** Goes through the URI, because {@code toString} loses non-ASCII bytes where LANG is unset. */
  public static byte[] bytes(Path path) {
    String escaped = path.toUri().getRawPath().replace("+", "%2B");
    return URLDecoder.decode(escaped, ISO_8859_1).getBytes(ISO_8859_1);
  }
}
