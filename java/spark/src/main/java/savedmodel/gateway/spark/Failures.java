package savedmodel.gateway.spark;

import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/** Makes the exceptions that this module throws. */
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

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  static GatewayException invalid(String format, Object... arguments) {
    return new GatewayException(StatusCode.INVALID_ARGUMENT, format.formatted(arguments));
  }

  /** Gives one of the core's errors a new message, and keeps its code, cause and stack trace. */
  static GatewayException reworded(GatewayException failure, String message) {
    GatewayException reworded =
        new GatewayException(failure.code(), failure.reason(), message, failure.getCause());
    reworded.setStackTrace(failure.getStackTrace());
    return reworded;
  }
}
