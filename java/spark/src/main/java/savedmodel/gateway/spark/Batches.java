package savedmodel.gateway.spark;

import static java.util.stream.Collectors.joining;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Queue;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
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
  private final SessionFunction function;
  private final Binding binding;
  private final int maxRows;
  private final Feed[] feeds;

  /** These are the batch's rows that have not been returned yet. */
  private final Queue<InternalRow> ready = new ArrayDeque<>();

  /** These are the output cells of the rows that the model is fed: those without a null input. */
  private final List<Object[]> fed = new ArrayList<>();

  /** This row has been read, but its shape differs, so it has to begin the next batch. */
  private @Nullable InternalRow pending;

  Batches(Iterator<InternalRow> source, SessionFunction function, Binding binding, int batchSize) {
    this.source = source;
    this.function = function;
    this.binding = binding;
    maxRows = binding.inputs().stream().anyMatch(InputColumn::singly) ? 1 : batchSize;
    feeds = binding.inputs().stream().map(Feed::new).toArray(Feed[]::new);
  }

  @Override
  public boolean hasNext() {
    if (ready.isEmpty()) {
      gather();
      if (!fed.isEmpty()) {
        score();
      }
    }
    return !ready.isEmpty();
  }

  @Override
  public InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return ready.remove();
  }

  private void gather() {
    long bytes = 0;
    while (ready.size() < maxRows
        && bytes < MAX_INPUT_BYTES
        && (pending != null || source.hasNext())) {
      InternalRow row = pending != null ? pending : source.next();
      pending = null;
      Feed.Fit fit = offer(row);
      bytes = 0;
      for (Feed feed : feeds) {
        if (fit == Feed.Fit.FITS) {
          feed.commit();
        } else {
          feed.rollBack();
        }
        bytes += feed.bytes();
      }
      if (fit == Feed.Fit.NEXT_BATCH) {
        pending = row;
        return;
      }
      if (fit == Feed.Fit.FITS) {
        fed.add(enqueue(row));
      } else if (binding.nulls() == Binding.Nulls.KEEP) {
        enqueue(row);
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

  /** Returns the row's output cells, which are null until the batch is scored. */
  private Object[] enqueue(InternalRow row) {
    Object[] cells = new Object[binding.outputs().size()];
    ready.add(new JoinedRow(row, new GenericInternalRow(cells)));
    return cells;
  }

  private void score() {
    Result result = call();
    int cell = 0;
    for (OutputColumn output : binding.outputs()) {
      Object[] values = output.split(result.get(output.output()), fed.size());
      for (int row = 0; row < values.length; row++) {
        fed.get(row)[cell] = values[row];
      }
      cell++;
    }
    fed.clear();
    for (Feed feed : feeds) {
      feed.clear();
    }
  }

  private Result call() {
    Map<String, Tensor> inputs = new HashMap<>();
    for (Feed feed : feeds) {
      inputs.put(feed.column().input(), feed.toTensor());
    }
    try {
      return function.call(inputs);
    } catch (GatewayException e) {
      String columns =
          binding.inputs().stream()
              .map(input -> "column \"%s\" as \"%s\"".formatted(input.column(), input.input()))
              .collect(joining(", "));
      throw Failures.reworded(e, "The model failed on " + columns + ": " + e.getMessage());
    }
  }
}
