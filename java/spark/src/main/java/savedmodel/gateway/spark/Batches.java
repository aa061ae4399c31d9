package savedmodel.gateway.spark;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.Result;
import savedmodel.gateway.SessionFunction;
import savedmodel.gateway.Tensor;

/**
 * Iterates over a partition's rows in order, with the model's outputs appended to each.
 *
 * <p>It keeps one batch in memory at a time, and belongs to one task's thread. It reads only the
 * input columns, and hands on each row as it came, so no value can change on the way.
 */
final class Batches implements Iterator<InternalRow> {
  private static final long MAX_INPUT_BYTES = 16 << 20;

  private final Iterator<InternalRow> source;
  private final Calls calls;
  private final Binding binding;
  private final Joining joining;
  private final int maxRows;
  private final Feed[] feeds;

  /** This is null if the user has chosen the size of a batch. */
  private final @Nullable RowLimit limit;

  /** These are the batch's rows, of which {@link #returned} have been returned. */
  private final List<InternalRow> rows = new ArrayList<>();

  /** This marks those of {@link #rows} that the model is not fed, since they have a null input. */
  private final BitSet unfed = new BitSet();

  /** This has an array for each output, with a value for each row that the model was fed. */
  private final Object[][] outputs;

  /** This has the inputs of each call that the batch needs. */
  private final List<Map<String, Tensor>> inputs = new ArrayList<>();

  /** This has the number of rows in each of those calls. */
  private final List<Integer> callSizes = new ArrayList<>();

  private final InternalRow appended;
  private final JoinedRow joined = new JoinedRow();
  private int returned;
  private int returnedFed;
  private int rowsInFeeds;
  private long longestBytes;

  /**
   * This row has been read, but its shape differs or it is too long, so it has to begin the next
   * batch.
   */
  private @Nullable InternalRow pending;

  Batches(
      Iterator<InternalRow> source,
      SessionFunction function,
      Binding binding,
      Joining joining,
      int batchSize,
      boolean limitsWork) {
    limit = limitsWork ? new RowLimit() : null;
    this.source = source;
    calls = new Calls(function, binding);
    this.joining = joining;
    this.binding = binding;
    maxRows = joining == Joining.ALONE ? 1 : batchSize;
    feeds = binding.inputs().stream().map(Feed::new).toArray(Feed[]::new);
    outputs = new Object[binding.outputs().size()][];
    appended = new GenericInternalRow(outputs.length);
  }

  @Override
  public boolean hasNext() {
    if (returned == rows.size()) {
      rows.clear();
      unfed.clear();
      Arrays.fill(outputs, null);
      returned = 0;
      returnedFed = 0;
      gather();
      int fed = rows.size() - unfed.cardinality();
      if (fed > 0) {
        score(fed);
      }
    }
    return returned < rows.size();
  }

  /** Returns a row that is valid until the next call, as Spark's own iterators do. */
  @Override
  public InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    boolean fed = !unfed.get(returned);
    for (int i = 0; i < outputs.length; i++) {
      appended.update(i, fed ? outputs[i][returnedFed] : null);
    }
    if (fed) {
      returnedFed++;
    }
    return joined.apply(rows.get(returned++), appended);
  }

  private long bytes() {
    long bytes = 0;
    for (Feed feed : feeds) {
      bytes += feed.bytes();
    }
    return bytes;
  }

  private void gather() {
    long bytes = 0;
    int fed = 0;
    longestBytes = 0;
    while (rows.size() < maxRows
        && bytes < MAX_INPUT_BYTES
        && (pending != null || source.hasNext())) {
      InternalRow row = pending != null ? pending : source.next();
      pending = null;
      long before = bytes();
      Feed.Fit fit = offer(row);
      if (fit == Feed.Fit.NEXT_BATCH && joining == Joining.BY_SHAPE) {
        Arrays.stream(feeds).forEach(Feed::rollBack);
        endCall();
        pending = row;
        continue;
      }
      long own = bytes() - before;
      long longest = Math.max(longestBytes, own);
      if (fit == Feed.Fit.FITS && limit != null && fed >= limit.rows(longest)) {
        fit = Feed.Fit.NEXT_BATCH;
      }
      for (Feed feed : feeds) {
        if (fit == Feed.Fit.FITS) {
          feed.commit();
        } else {
          feed.rollBack();
        }
      }
      if (fit == Feed.Fit.NEXT_BATCH) {
        pending = row;
        return;
      }
      if (fit == Feed.Fit.FITS) {
        rows.add(row);
        fed++;
        bytes += own;
        longestBytes = longest;
        rowsInFeeds++;
        if (joining == Joining.BY_PADDED_LENGTH) {
          endCall();
        }
      } else if (binding.nulls() == Binding.Nulls.KEEP) {
        unfed.set(rows.size());
        rows.add(row);
      }
    }
  }

  private Feed.Fit offer(InternalRow row) {
    for (Feed feed : feeds) {
      Feed.Fit fit = feed.offer(row);
      if (fit == Feed.Fit.HAS_NULL && binding.nulls() == Binding.Nulls.ERROR) {
        throw Failures.invalid(
            "Column \"%s\" holds a null, which input \"%s\" cannot take. Fill it in, or call"
                + " setHandleInvalid with \"skip\" or \"keep\".",
            feed.column().column(), feed.column().input());
      }
      if (fit != Feed.Fit.FITS) {
        return fit;
      }
    }
    return Feed.Fit.FITS;
  }

  private void endCall() {
    Map<String, Tensor> tensors = new HashMap<>();
    for (int i = 0; i < feeds.length; i++) {
      tensors.put(feeds[i].column().input(), feeds[i].toTensor());
      if (joining != Joining.TOGETHER) {
        feeds[i] = new Feed(feeds[i].column()); // the tensor may keep the old one's array
      } else {
        feeds[i].clear();
      }
    }
    inputs.add(tensors);
    callSizes.add(rowsInFeeds);
    rowsInFeeds = 0;
  }

  private void score(int fed) {
    if (rowsInFeeds > 0) {
      endCall();
    }
    long start = System.nanoTime();
    List<Result> results = calls.make(inputs);
    if (limit != null) {
      limit.note(fed, longestBytes, System.nanoTime() - start);
    }
    inputs.clear();
    for (int i = 0; i < outputs.length; i++) {
      OutputColumn output = binding.outputs().get(i);
      outputs[i] = new Object[fed];
      int filled = 0;
      for (int call = 0; call < results.size(); call++) {
        Object[] values = output.split(results.get(call).get(output.output()), callSizes.get(call));
        System.arraycopy(values, 0, outputs[i], filled, values.length);
        filled += values.length;
      }
    }
    callSizes.clear();
  }
}
