package savedmodel.gateway;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** Runs many rows as several calls of one version, for {@link SessionFunction#callInBatches}. */
final class Batches {
  private static final int MOST_SWAPS = 3;

  private final SessionFunction function;
  private final Map<String, ? extends List<?>> inputs;
  private final int size;
  private final int rows;

  Batches(SessionFunction function, Map<String, ? extends List<?>> inputs, int size) {
    if (size < 1) {
      throw GatewayException.invalid("The batch size must be at least 1, and is " + size + ".");
    }
    Map<String, Integer> lengths = new TreeMap<>();
    for (Map.Entry<String, ? extends List<?>> input : inputs.entrySet()) {
      if (input.getValue() == null) {
        throw GatewayException.invalid("Input \"" + input.getKey() + "\" is null. Give a list.");
      }
      lengths.put(input.getKey(), input.getValue().size());
    }
    if (lengths.values().stream().distinct().count() != 1) {
      throw GatewayException.invalid(
          "Give one or more inputs with the same number of rows. They have " + lengths + ".");
    }
    this.function = function;
    this.inputs = inputs;
    this.size = size;
    rows = lengths.values().iterator().next();
  }

  Result run() {
    List<Result> done = new ArrayList<>();
    int swaps = 0;
    do {
      Result result = call(done.size() * size);
      done.add(result);
      Layout first = Objects.requireNonNull(done.get(0).layout);
      Layout last = Objects.requireNonNull(result.layout);
      if (first.version != last.version) {
        if (++swaps == MOST_SWAPS || first.writesState() || last.writesState()) {
          throw new GatewayException(
              StatusCode.ABORTED,
              "The model's version changed between the batches, "
                  + (swaps == MOST_SWAPS ? swaps + " times" : "which have written state")
                  + ". Pin a version, or give fewer rows at once.");
        }
        done.clear();
      }
    } while ((long) done.size() * size < rows);
    return joined(done);
  }

  private Result call(int start) {
    int count = Math.min(size, rows - start);
    Map<String, List<?>> batch = new HashMap<>();
    inputs.forEach((name, all) -> batch.put(name, all.subList(start, start + count)));
    Result result;
    try {
      result = function.call(batch);
    } catch (GatewayException e) {
      if (start == 0) {
        throw e;
      }
      // The message counts rows from the start of the batch.
      String where = "In the batch that starts at row " + start + ": ";
      throw new GatewayException(e.code(), e.reason(), where + e.getMessage(), e);
    }
    for (Map.Entry<String, Tensor> output : result) {
      long[] shape = output.getValue().shape();
      if (shape.length == 0 || shape[0] != count) {
        throw GatewayException.invalid(
            "Output \"%s\" is a %s for a batch of %d, so it lacks one row for each row. Use call()."
                .formatted(output.getKey(), output.getValue(), count));
      }
    }
    return result;
  }

  private static Result joined(List<Result> results) {
    Result first = results.get(0);
    if (results.size() == 1) {
      return first;
    }
    Tensor[] outputs = new Tensor[first.size()];
    Arrays.setAll(
        outputs,
        i -> Joining.rows(first.names().get(i), results.stream().map(r -> r.get(i)).toList()));
    return new Result(first.names(), outputs, first.layout);
  }
}
