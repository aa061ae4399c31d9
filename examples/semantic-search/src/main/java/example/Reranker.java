package example;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.SessionFunction;

/** Scores how well each text answers a query. Higher is better. */
public final class Reranker {
  private final SessionFunction function;

  public Reranker(SavedModelBundle model, Duration timeout) {
    function = model.function("serving_default").withTimeout(timeout);
  }

  public double[] score(String query, List<String> texts) {
    if (texts.isEmpty()) {
      return new double[0];
    }
    var pairs = Map.of("query", Collections.nCopies(texts.size(), query), "text", texts);
    return function.callInBatches(pairs, 32).get("score").toDoubleArray();
  }
}
