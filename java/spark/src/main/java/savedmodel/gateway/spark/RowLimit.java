package savedmodel.gateway.spark;

/**
 * Limits the rows of a batch by the work that they cause. It belongs to one task's thread.
 *
 * <p>A model's working memory lies off the heap, and can be ten thousand times its input. It grows
 * with the time of the call, which can be measured. A model may pad every row to the longest, so a
 * limit is learnt for each doubling of a batch's longest row. Limits are powers of two, since XLA
 * compiles each size that it meets.
 */
final class RowLimit {
  private static final long TARGET_NANOS = 250_000_000;
  private static final int FIRST_ROWS = 8;
  private static final int GROWTH = 8;

  /** An entry is zero until a batch with such a longest row has run. */
  private final long[] learnt = new long[Long.SIZE + 1];

  private long quickestNanos = Long.MAX_VALUE / GROWTH;

  private static int indexOf(long longestBytes) {
    return Long.SIZE - Long.numberOfLeadingZeros(longestBytes);
  }

  /** Returns the most rows for a batch whose longest row has so many bytes. */
  long rows(long longestBytes) {
    int own = indexOf(longestBytes);
    for (int shorter = own; shorter >= 0; shorter--) {
      if (learnt[shorter] > 0) {
        return Math.max(learnt[shorter] >> (own - shorter), 1);
      }
    }
    for (int longer = own; longer < learnt.length; longer++) {
      if (learnt[longer] > 0) {
        return learnt[longer];
      }
    }
    return FIRST_ROWS;
  }

  void note(int rows, long longestBytes, long nanos) {
    quickestNanos = Math.min(quickestNanos, nanos);
    // A model that is slow however few rows it gets would gain nothing from small batches.
    double allowed = Math.max(TARGET_NANOS, 3 * quickestNanos);
    long fitting = (long) (rows * allowed / Math.max(nanos, 1));
    long most = Math.max((long) rows * GROWTH, rows(longestBytes));
    learnt[indexOf(longestBytes)] =
        Long.highestOneBit(Math.max(Math.min(fitting, most), FIRST_ROWS));
  }
}
