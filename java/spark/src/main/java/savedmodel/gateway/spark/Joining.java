package savedmodel.gateway.spark;

import savedmodel.gateway.RowIndependence;

/** Says how a task gives its rows to the model, so that each gets the answer that it gets alone. */
enum Joining {
  /** A batch of rows is one call. */
  TOGETHER,
  /**
   * Neighbouring rows of one shape are an async call, and the model's batching joins the calls. One
   * that skips padding joins them whatever their lengths.
   */
  BY_SHAPE,
  /** Each row is an async call, and the model's batching joins those that it may. */
  BY_PADDED_LENGTH,
  /** Each row is a call, after the one before. */
  ALONE;

  boolean needsBatching() {
    return this == BY_SHAPE || this == BY_PADDED_LENGTH;
  }

  static Joining of(RowIndependence.Verdict verdict) {
    return switch (verdict) {
      case INDEPENDENT -> TOGETHER;
      case SAME_PADDED_LENGTH -> BY_PADDED_LENGTH;
      case NOT_SHOWN -> ALONE;
    };
  }
}
