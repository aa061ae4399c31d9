package savedmodel.gateway.spark;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.Result;
import savedmodel.gateway.SessionFunction;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.Tensor;

/** Makes the calls of one batch, and names the columns in a failure. */
record Calls(SessionFunction function, Binding binding) {

  List<Result> make(List<Map<String, Tensor>> calls) {
    try {
      return calls.size() == 1 ? List.of(function.call(calls.get(0))) : atOnce(calls);
    } catch (GatewayException e) {
      String columns =
          binding.inputs().stream()
              .map(input -> "column \"%s\" as \"%s\"".formatted(input.column(), input.input()))
              .collect(joining(", "));
      throw Failures.reworded(e, "The model failed on " + columns + ": " + e.getMessage());
    }
  }

  private List<Result> atOnce(List<Map<String, Tensor>> calls) {
    List<CompletableFuture<Result>> begun = calls.stream().map(function::callAsync).toList();
    try {
      List<Result> results = new ArrayList<>();
      for (CompletableFuture<Result> call : begun) {
        results.add(call.get());
      }
      return results;
    } catch (ExecutionException e) {
      throw e.getCause() instanceof GatewayException failure
          ? failure
          : new GatewayException(StatusCode.INTERNAL, Failures.messageOf(e), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new GatewayException(StatusCode.CANCELLED, "The task was interrupted.", e);
    } finally {
      begun.forEach(call -> call.cancel(false));
    }
  }
}
