package savedmodel.gateway;

/** Names the failures that a program may want to handle, whatever their status code. */
public enum Reason {
  /** It is none of the others. */
  OTHER,
  /** A recorded warm-up request failed. */
  WARM_UP_FAILED,
  /** A check rejected the model. */
  CHECK_FAILED,
  /** A watch rejected a version on which calls that work now may fail. */
  INCOMPATIBLE_VERSION,
  /** The load was required to follow the model's tuning, and could not. */
  NOT_TUNED,
  /** The load asked for batching, and no signature of the model can be batched. */
  NOT_BATCHABLE
}
