package example;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import savedmodel.gateway.Result;
import savedmodel.gateway.SavedModelBundle;

/** Turns texts into vectors. */
public interface Embedder {
  /** Some models embed a query and a document differently. */
  enum Kind {
    QUERY,
    DOCUMENT
  }

  /** Two vectors may be compared only if they come with the same fingerprint. */
  record Vectors(String fingerprint, float[][] rows) {}

  Vectors embed(Kind kind, List<String> texts);

  static Embedder of(SavedModelBundle model, Duration timeout) {
    return (kind, texts) -> {
      Result out =
          model
              .function(kind == Kind.QUERY ? "query" : "serving_default")
              .withTimeout(timeout)
              .callInBatches(Map.of("text", texts.isEmpty() ? List.of("") : texts), 32);
      // Each row has the fingerprint, so even a call without texts sends one row.
      return new Vectors(
          out.get("fingerprint").toStringArray()[0],
          texts.isEmpty() ? new float[0][] : out.get("embedding").toFloatRows());
    };
  }

  /** Returns the fingerprint of the version that is served now. */
  default String fingerprint() {
    return embed(Kind.QUERY, List.of()).fingerprint();
  }

  /** Returns an embedder that fails instead of giving vectors with another fingerprint. */
  default Embedder only(String fingerprint) {
    return (kind, texts) -> {
      Vectors vectors = embed(kind, texts);
      if (!vectors.fingerprint().equals(fingerprint)) {
        throw new IllegalStateException(
            ("The store has vectors of embedder %s, but embedder %s is served. Roll the embedder"
                    + " back, or build a new store and set store-fingerprint.")
                .formatted(fingerprint, vectors.fingerprint()));
      }
      return vectors;
    };
  }
}
