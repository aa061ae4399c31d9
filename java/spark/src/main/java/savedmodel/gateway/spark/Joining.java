package savedmodel.gateway.spark;

import savedmodel.gateway.RowIndependence;

/** Says how a task gives its rows to the model, so that each gets the answer that it gets alone. */
enum Joining {
  /** A batch of rows is one call. */
  TOGETHER,
  /** Each row is an async call, and the model's batching joins those of one padded length. */
  BY_PADDED_LENGTH,
  /** Each row is a call, after the one before. */
  ALONE;

  static Joining of(RowIndependence.Verdict verdict) {
    return switch (verdict) {
      case INDEPENDENT -> TOGETHER;
      case SAME_PADDED_LENGTH -> BY_PADDED_LENGTH;
      case NOT_SHOWN -> ALONE;
    };
  }
}
