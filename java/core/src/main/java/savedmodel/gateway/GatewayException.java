package savedmodel.gateway;

import org.jspecify.annotations.Nullable;

/**
 * Reports a failed start, load or call. Its message names the cause and the cure, and Python's
 * {@code GatewayError} has the same message and code.
 */
public final class GatewayException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** This says what kind of failure it was. */
  private final StatusCode code;

  /** This says which known failure it was. */
  private final Reason reason;

  /**
   * Makes one that has no cause.
   *
   * @param code what kind of failure it was
   * @param message what was wrong, and what to do
   */
  public GatewayException(StatusCode code, String message) {
    super(message);
    this.code = code;
    this.reason = Reason.OTHER;
  }

  /**
   * Makes one that wraps another failure.
   *
   * @param code what kind of failure it was
   * @param message what was wrong, and what to do
   * @param cause the failure behind it, if any
   */
  public GatewayException(StatusCode code, String message, @Nullable Throwable cause) {
    this(code, Reason.OTHER, message, cause);
  }

  /**
   * Makes one that has a reason.
   *
   * @param code what kind of failure it was
   * @param reason which known failure it was
   * @param message what was wrong, and what to do
   * @param cause the failure behind it, if any
   */
  public GatewayException(
      StatusCode code, Reason reason, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.code = code;
    this.reason = reason;
  }

  static GatewayException invalid(String message) {
    return new GatewayException(StatusCode.INVALID_ARGUMENT, message);
  }

  /** {@return what kind of failure it was} A failure inside TensorFlow keeps TensorFlow's code. */
  public StatusCode code() {
    return code;
  }

  /** {@return which known failure it was} Test this, and not the message, which may change. */
  public Reason reason() {
    return reason;
  }
}
