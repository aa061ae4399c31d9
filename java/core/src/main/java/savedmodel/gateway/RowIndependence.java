package savedmodel.gateway;

/**
 * Says what a signature's graph shows about the rows of a batch.
 *
 * @param verdict whether each row gets the answer that it gets alone
 * @param reason a clause that names the op which decided it, or nothing for independent rows
 */
public record RowIndependence(Verdict verdict, String reason) {
  /** Names the three verdicts, from the best. */
  public enum Verdict {
    /** Any rows of one shape may be joined into a call. */
    INDEPENDENT,
    /**
     * The graph pads to its longest row. Make a call for each row: with batching, those of the same
     * padded length are joined.
     */
    SAME_PADDED_LENGTH,
    /** A row's answer may depend on the other rows of its call. */
    NOT_SHOWN
  }
}
