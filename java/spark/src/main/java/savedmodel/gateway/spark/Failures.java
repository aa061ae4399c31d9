package savedmodel.gateway.spark;

import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/** Words errors. */
final class Failures {
  private Failures() {}

  static GatewayException of(StatusCode code, String message, @Nullable Throwable cause) {
    return cause == null
        ? new GatewayException(code, message)
        : new GatewayException(code, message, cause);
  }

  static String messageOf(Exception failure) {
    return String.valueOf(failure.getMessage());
  }

  @SuppressWarnings("AnnotateFormatMethod") // the annotation would be a dependency
  static GatewayException invalid(String format, Object... arguments) {
    return new GatewayException(StatusCode.INVALID_ARGUMENT, format.formatted(arguments));
  }

  /** The core's error, with what only Spark's side knows. */
  static GatewayException reworded(GatewayException failure, String message) {
    GatewayException reworded = of(failure.code(), message, failure.getCause());
    reworded.setStackTrace(failure.getStackTrace());
    return reworded;
  }
}
