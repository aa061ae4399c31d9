package org.tensorflow;

import org.jspecify.annotations.Nullable;
import org.tensorflow.exceptions.TFFailedPreconditionException;
import org.tensorflow.exceptions.TFInvalidArgumentException;
import org.tensorflow.exceptions.TFOutOfRangeException;
import org.tensorflow.exceptions.TFPermissionDeniedException;
import org.tensorflow.exceptions.TFResourceExhaustedException;
import org.tensorflow.exceptions.TFUnauthenticatedException;
import org.tensorflow.exceptions.TFUnimplementedException;
import org.tensorflow.exceptions.TensorFlowException;
import savedmodel.gateway.GatewayException;

/** Turns the core's errors into the exceptions that TensorFlow Java throws for each status code. */
final class Failures {
  private Failures() {}

  /** Wraps an error, which stays as the cause so that its status code can still be read. */
  static RuntimeException translate(GatewayException cause) {
    return translate(cause, cause.getMessage());
  }

  /** Wraps an error under a message that says more than its own. */
  static RuntimeException translate(GatewayException cause, @Nullable String message) {
    return switch (cause.code()) {
      case INVALID_ARGUMENT -> new TFInvalidArgumentException(message, cause);
      case FAILED_PRECONDITION -> new TFFailedPreconditionException(message, cause);
      case OUT_OF_RANGE -> new TFOutOfRangeException(message, cause);
      case PERMISSION_DENIED -> new TFPermissionDeniedException(message, cause);
      case RESOURCE_EXHAUSTED -> new TFResourceExhaustedException(message, cause);
      case UNAUTHENTICATED -> new TFUnauthenticatedException(message, cause);
      case UNIMPLEMENTED -> new TFUnimplementedException(message, cause);
      default -> new TensorFlowException(message, cause);
    };
  }
}
