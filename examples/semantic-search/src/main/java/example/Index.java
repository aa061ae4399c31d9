package example;

import example.Embedder.Kind;
import example.Embedder.Vectors;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.stereotype.Component;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/**
 * Keeps documents in memory, and finds the nearest to a query. Each vector is stored under its
 * embedder's fingerprint, so a query never meets a vector of another embedder.
 */
@Component
public final class Index {
  private record Document(String id, String text, Map<String, float[]> vectors) {}

  private final Map<String, Document> documents = new ConcurrentHashMap<>();

  /** Adds or replaces the texts, which are given by id. */
  public void put(Embedder embedder, Map<String, String> texts) {
    List<Document> added = new ArrayList<>();
    texts.forEach((id, text) -> added.add(new Document(id, text, new ConcurrentHashMap<>())));
    embed(embedder, added);
    added.forEach(document -> documents.put(document.id(), document));
  }

  public boolean remove(String id) {
    return documents.remove(id) != null;
  }

  /** Gives each document a vector of this embedder, unless the document has one. */
  public void prepare(Embedder embedder) {
    String fingerprint = embedder.fingerprint();
    embed(embedder, lacking(fingerprint, List.copyOf(documents.values())));
  }

  /** Frees the vectors of all other embedders. */
  public void keepOnly(String fingerprint) {
    documents.values().forEach(each -> each.vectors().keySet().retainAll(Set.of(fingerprint)));
  }

  /** Returns the documents with the highest cosine to the query. */
  public List<Hit> nearest(Embedder embedder, String query, int limit) {
    for (int attempt = 0; attempt < 3; attempt++) {
      Vectors asked = embedder.embed(Kind.QUERY, List.of(query));
      List<Document> all = List.copyOf(documents.values());
      // A document that came during a rollout has only the old embedder's vector.
      if (!lacking(asked.fingerprint(), all).isEmpty()) {
        catchUp(embedder, asked.fingerprint(), all);
      }
      List<Hit> hits = new ArrayList<>();
      for (Document document : all) {
        float[] vector = document.vectors().get(asked.fingerprint());
        if (vector != null) {
          hits.add(new Hit(document.id(), document.text(), cosine(asked.rows()[0], vector)));
        }
      }
      if (hits.size() == all.size()) { // else the embedder has been swapped since the query
        return Hit.best(hits.stream(), limit);
      }
    }
    throw new GatewayException(StatusCode.ABORTED, "The embedder keeps changing. Search again.");
  }

  /** One search does the work, and the others wait for it. */
  private synchronized void catchUp(Embedder embedder, String fingerprint, List<Document> all) {
    embed(embedder, lacking(fingerprint, all));
  }

  private static List<Document> lacking(String fingerprint, List<Document> all) {
    return all.stream().filter(each -> !each.vectors().containsKey(fingerprint)).toList();
  }

  private static void embed(Embedder embedder, List<Document> some) {
    Vectors found = embedder.embed(Kind.DOCUMENT, some.stream().map(Document::text).toList());
    for (int i = 0; i < some.size(); i++) {
      some.get(i).vectors().put(found.fingerprint(), found.rows()[i]);
    }
  }

  private static double cosine(float[] a, float[] b) {
    double ab = 0;
    double aa = 0;
    double bb = 0;
    for (int i = 0; i < a.length; i++) {
      ab += a[i] * b[i];
      aa += a[i] * a[i];
      bb += b[i] * b[i];
    }
    return ab == 0 ? 0 : ab / Math.sqrt(aa * bb);
  }
}
