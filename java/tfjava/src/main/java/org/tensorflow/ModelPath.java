package org.tensorflow;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/**
 * Reads a model's path as TensorFlow's file system does. After "file://" it drops the host, and
 * takes the rest letter for letter: it decodes no percent sign, and knows no query or fragment.
 */
final class ModelPath {
  private static final Pattern FILE_URI = Pattern.compile("file://[^/]*/?");
  private static final String SPELLING =
      "\nA URI must begin with \"file:///\", and TensorFlow decodes no escapes in it. For a"
          + " java.net.URI, give Path.of(uri).toString().";

  private final String given;

  ModelPath(String given) {
    this.given = given;
  }

  /** Returns the path by which the core finds the same folder. */
  String local() {
    Matcher start = FILE_URI.matcher(given);
    return start.lookingAt() ? "/" + given.substring(start.end()) : given;
  }

  /** Translates a load's error, and says so if the spelling of a URI may be its cause. */
  RuntimeException explain(GatewayException cause) {
    boolean missing = cause.code() == StatusCode.NOT_FOUND;
    boolean misspelt =
        given.startsWith("file:") && (given.contains("%") || !given.startsWith("file:///"));
    return Failures.translate(cause, cause.getMessage() + (missing && misspelt ? SPELLING : ""));
  }
}
