package savedmodel.gateway.internal.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.Base64;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;

/**
 * Reads one file from a web server, with the JVM's proxy and trust store. It uses the JDK's older
 * client, which needs no further module and can time out in the middle of a body.
 */
final class WebFile extends Store {
  private static final int STALL_MILLIS = 30_000;
  private static final int MOST_REDIRECTS = 10;
  private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);

  WebFile(String url) {
    super(url);
  }

  private static URI parse(String url) {
    return URI.create(URI.create(url.replace(" ", "%20")).toASCIIString());
  }

  /** It follows redirects itself, since the client does not go from http to https. */
  private HttpURLConnection connect() throws IOException {
    URI first = parse(address);
    URI uri = first;
    for (int count = 0; count <= MOST_REDIRECTS; count++) {
      HttpURLConnection connection = (HttpURLConnection) uri.toURL().openConnection();
      connection.setInstanceFollowRedirects(false);
      connection.setConnectTimeout(STALL_MILLIS);
      connection.setReadTimeout(STALL_MILLIS);
      connection.setRequestProperty("Accept", "*/*");
      if (first.getUserInfo() != null && origin(first).equals(origin(uri))) {
        String login = Base64.getEncoder().encodeToString(first.getUserInfo().getBytes(UTF_8));
        connection.setRequestProperty("Authorization", "Basic " + login);
      }
      int status = status(connection);
      if (status == HttpURLConnection.HTTP_OK) {
        return connection;
      }
      String next = REDIRECTS.contains(status) ? connection.getHeaderField("Location") : null;
      String said = status + " " + Objects.requireNonNullElse(connection.getResponseMessage(), "");
      connection.disconnect();
      if (next == null) {
        throw new Failure(errno(status), "The server answers " + said.strip());
      }
      boolean wasSecure = uri.getScheme().equalsIgnoreCase("https");
      uri = uri.resolve(parse(next));
      if (!uri.getScheme().matches(wasSecure ? "(?i)https" : "(?i)https?")) {
        throw new Failure("EIO", "It is redirected to a URL that does not begin with https://");
      }
    }
    throw new Failure("EIO", "It is redirected over " + MOST_REDIRECTS + " times");
  }

  private static String origin(URI uri) {
    return uri.getScheme() + "://" + uri.getHost() + ":" + uri.getPort();
  }

  private static int status(HttpURLConnection connection) throws Failure {
    try {
      return connection.getResponseCode();
    } catch (IOException e) {
      connection.disconnect();
      throw new Failure("EAGAIN", e.toString());
    }
  }

  /** It does not use HEAD, which a signed URL does not allow. */
  private Map<String, ?> describe() throws IOException {
    HttpURLConnection connection = connect();
    try {
      long modified = TimeUnit.MILLISECONDS.toNanos(connection.getLastModified());
      String tag = connection.getHeaderField("ETag");
      return entry(false, connection.getContentLengthLong(), modified, 0, tag, true);
    } finally {
      connection.disconnect();
    }
  }

  @Override
  InputStream open(Wire parts) throws IOException {
    HttpURLConnection connection = connect();
    return new FilterInputStream(connection.getInputStream()) {
      @Override
      public void close() {
        connection.disconnect(); // or a thread of the JDK's would keep the connection
      }
    };
  }

  @Override
  Map<String, ?> perform(Host host, String name, Wire request) throws IOException {
    return switch (name) {
      case "describe" -> describe();
      case "names", "list" ->
          throw new Failure("ENOTDIR", "A web server's folders cannot be listed");
      default -> super.perform(host, name, request);
    };
  }
}
