package savedmodel.gateway.internal.load;

import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.nio.file.spi.FileSystemProvider;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/** Finds the client for a URL. No message here quotes the URL, which may have credentials. */
final class Urls {
  private static final Pattern URL =
      Pattern.compile("([A-Za-z][A-Za-z0-9+.-]+)://([^/]*)(.*)", Pattern.DOTALL);
  private static final Map<String, String> PROVIDERS =
      Map.of(
          "s3", "software.amazon.nio.s3:aws-java-nio-spi-for-s3",
          "gs", "com.google.cloud:google-cloud-nio",
          "hdfs", "com.github.jsr203hadoop:jsr203hadoop");

  private Urls() {}

  /** Returns nothing if the text is no URL, or is that of a local file. */
  static Optional<Store> store(String text) {
    Matcher url = URL.matcher(text);
    String scheme = url.matches() ? url.group(1).toLowerCase(Locale.ROOT) : "file";
    if (scheme.equals("file")) {
      return Optional.empty();
    }
    if (scheme.equals("http") || scheme.equals("https")) {
      return Optional.of(new WebFile(text));
    }
    FileSystemProvider provider = provider(scheme);
    String path = url.group(3).replaceFirst("/saved_model\\.pb(txt)?$", "/");
    String address = text.substring(0, url.start(3)) + path;
    URI uri = uri(scheme, url.group(2), path.isEmpty() ? "/" : path);
    // This must never call newFileSystem: AWS's provider would create a bucket.
    return Optional.of(new ServedFiles(address, () -> provider.getPath(uri)));
  }

  /** The path is taken as it is, as the stores' own tools take it, and not as quoted. */
  private static URI uri(String scheme, String authority, String path) {
    try {
      return new URI(scheme, authority.isEmpty() ? null : authority, path, null, null);
    } catch (URISyntaxException e) {
      throw new GatewayException(
          StatusCode.INVALID_ARGUMENT,
          "The model's " + scheme + ":// URL is not valid: " + e.getReason() + ".");
    }
  }

  /** Returns the path of a {@code file://} URL, and any other text as it is. */
  static String local(String text) {
    try {
      return text.startsWith("file:///")
          ? Path.of(URI.create(text.replace(" ", "%20"))).toString()
          : text;
    } catch (IllegalArgumentException e) {
      return text; // which is then not found
    }
  }

  /** The JDK knows only the providers of the system class loader, so not those in a fat jar. */
  private static FileSystemProvider provider(String scheme) {
    for (Iterable<FileSystemProvider> providers :
        List.of(
            FileSystemProvider.installedProviders(),
            ServiceLoader.load(FileSystemProvider.class))) {
      for (FileSystemProvider provider : providers) {
        if (provider.getScheme().equalsIgnoreCase(scheme)) {
          return provider;
        }
      }
    }
    throw new GatewayException(
        StatusCode.UNIMPLEMENTED,
        "A URL that begins with "
            + scheme
            + ":// needs a file system provider for java.nio, and there is none on the classpath."
            + " Add "
            + PROVIDERS.getOrDefault(scheme, "the store's provider")
            + " to your dependencies.");
  }
}
