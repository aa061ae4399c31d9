package savedmodel.gateway;

/** Says what kind of failure it was. These are TensorFlow's status codes, in its order. */
public enum StatusCode {
  /** Nothing failed. The gateway throws no exception with this code. */
  OK,
  /** The work was stopped before it ended. */
  CANCELLED,
  /** No other code fits. */
  UNKNOWN,
  /** An input or an option is wrong, and would be wrong again. */
  INVALID_ARGUMENT,
  /** The call did not end within its timeout. */
  DEADLINE_EXCEEDED,
  /** A file, an op, a signature or a name is not there. */
  NOT_FOUND,
  /** What was to be made or registered is there already. */
  ALREADY_EXISTS,
  /** A file may not be read or written. */
  PERMISSION_DENIED,
  /** Memory ran out, or a size limit was passed. */
  RESOURCE_EXHAUSTED,
  /** The process or the model is not in a state for it, as when the model is closed. */
  FAILED_PRECONDITION,
  /** An op gave up, as when another part of the run failed. */
  ABORTED,
  /** An op read past the end of something. */
  OUT_OF_RANGE,
  /** The model needs something that cannot run here. */
  UNIMPLEMENTED,
  /** TensorFlow or the gateway has a fault. */
  INTERNAL,
  /** Something could not be reached or copied, and may be later. */
  UNAVAILABLE,
  /** A file is truncated or damaged. */
  DATA_LOSS,
  /** An op lacks the credentials for something that it reads. */
  UNAUTHENTICATED;

  /**
   * {@return the HTTP status for a request whose call ended with this code} It is 400 for bad
   * input, 429 for overload, 503 for another failure that a retry may cure, and otherwise 500.
   */
  public int httpStatus() {
    return switch (this) {
      case OK -> 200;
      case INVALID_ARGUMENT -> 400;
      case RESOURCE_EXHAUSTED -> 429;
      case DEADLINE_EXCEEDED, ABORTED, UNAVAILABLE -> 503;
      default -> 500;
    };
  }
}
