package example.langchain4j;

import dev.langchain4j.data.document.Metadata;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.embedding.EmbeddingModel;
import dev.langchain4j.model.output.Response;
import dev.langchain4j.model.scoring.ScoringModel;
import dev.langchain4j.rag.content.Content;
import dev.langchain4j.rag.content.ContentMetadata;
import dev.langchain4j.rag.content.retriever.ContentRetriever;
import example.Embedder;
import example.Hit;
import example.Reranker;
import example.Search;
import java.util.Arrays;
import java.util.Map;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Offers the models and the search through LangChain4j's interfaces. */
@Configuration
class LangChain4jBeans {
  @Bean
  EmbeddingModel langChain4jEmbeddingModel(Embedder storeEmbedder) {
    return new LangChain4jEmbedder(storeEmbedder);
  }

  @Bean
  ScoringModel scoringModel(Reranker reranker) {
    return (segments, query) -> {
      double[] scores = reranker.score(query, segments.stream().map(TextSegment::text).toList());
      return Response.from(Arrays.stream(scores).boxed().toList());
    };
  }

  /** LangChain4j has no segment for a blank text. */
  @Bean
  ContentRetriever contentRetriever(Search search, @Value("${retrieved}") int limit) {
    return query ->
        search.find(query.text(), limit).stream()
            .filter(hit -> !hit.text().trim().isBlank())
            .map(LangChain4jBeans::content)
            .toList();
  }

  private static Content content(Hit hit) {
    return Content.from(
        TextSegment.from(hit.text(), Metadata.from("id", hit.id())),
        Map.of(ContentMetadata.RERANKED_SCORE, hit.score()));
  }
}
