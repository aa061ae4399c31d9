package example;

import java.util.List;
import java.util.stream.IntStream;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.stereotype.Component;

/** Finds candidates with the embedder, which is fast, and orders them with the reranker. */
@Component
public record Search(
    Index index, Embedder embedder, Reranker reranker, @Value("${candidates}") int candidates) {

  public List<Hit> find(String query, int limit) {
    List<Hit> near = index.nearest(embedder, query, Math.max(limit, candidates));
    double[] scores = reranker.score(query, near.stream().map(Hit::text).toList());
    return Hit.best(
        IntStream.range(0, scores.length)
            .mapToObj(i -> new Hit(near.get(i).id(), near.get(i).text(), scores[i])),
        limit);
  }
}
