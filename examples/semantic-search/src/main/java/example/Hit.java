package example;

import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Holds a document that a search has found. */
public record Hit(String id, String text, double score) {
  static List<Hit> best(Stream<Hit> hits, int limit) {
    return hits.sorted(Comparator.comparingDouble(Hit::score).reversed()).limit(limit).toList();
  }
}
