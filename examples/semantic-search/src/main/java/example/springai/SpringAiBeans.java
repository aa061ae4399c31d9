package example.springai;

import example.Embedder;
import example.Reranker;
import example.Search;
import java.util.Comparator;
import java.util.stream.IntStream;
import org.springframework.ai.document.Document;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.ai.rag.postretrieval.document.DocumentPostProcessor;
import org.springframework.ai.rag.retrieval.search.DocumentRetriever;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Offers the models and the search through Spring AI's interfaces. */
@Configuration
class SpringAiBeans {
  @Bean
  EmbeddingModel springAiEmbeddingModel(Embedder storeEmbedder) {
    return new SpringAiEmbedder(storeEmbedder);
  }

  @Bean
  DocumentPostProcessor rerankingPostProcessor(Reranker reranker) {
    return (query, documents) -> {
      double[] scores =
          reranker.score(query.text(), documents.stream().map(Document::getText).toList());
      return IntStream.range(0, scores.length)
          .mapToObj(i -> documents.get(i).mutate().score(scores[i]).build())
          .sorted(Comparator.comparing(Document::getScore).reversed())
          .toList();
    };
  }

  @Bean
  DocumentRetriever documentRetriever(Search search, @Value("${retrieved}") int limit) {
    return query ->
        search.find(query.text(), limit).stream()
            .map(hit -> Document.builder().id(hit.id()).text(hit.text()).score(hit.score()).build())
            .toList();
  }
}
