import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.embedding.EmbeddingModel;
import dev.langchain4j.model.embedding.request.EmbeddingInputType;
import dev.langchain4j.model.scoring.ScoringModel;
import dev.langchain4j.rag.content.Content;
import dev.langchain4j.rag.content.ContentMetadata;
import dev.langchain4j.rag.content.aggregator.ReRankingContentAggregator;
import dev.langchain4j.rag.content.retriever.ContentRetriever;
import dev.langchain4j.rag.content.retriever.EmbeddingStoreContentRetriever;
import dev.langchain4j.rag.query.Query;
import dev.langchain4j.store.embedding.inmemory.InMemoryEmbeddingStore;
import example.Application;
import example.Embedder;
import example.Search;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.springframework.ai.document.Document;
import org.springframework.ai.rag.postretrieval.document.DocumentPostProcessor;
import org.springframework.ai.rag.retrieval.search.DocumentRetriever;
import org.springframework.ai.vectorstore.SimpleVectorStore;
import org.springframework.boot.SpringApplication;
import savedmodel.gateway.SavedModelBundle;
import tools.jackson.databind.json.JsonMapper;

/**
 * MODELS QUERY TEXT...: uses the example's beans through each framework's own classes. It prints
 * what they find with the newest embedder, and again after a rollback.
 */
public class Frameworks {
  public static void main(String[] args) {
    String query = args[1];
    List<String> texts = List.of(args).subList(2, args.length);
    String[] options = {"--spring.main.web-application-type=none", "--models=" + args[0]};
    try (var beans = SpringApplication.run(Application.class, options)) {
      Search search = beans.getBean(Search.class);
      search
          .index()
          .put(search.embedder(), texts.stream().collect(Collectors.toMap(t -> t, t -> t)));
      Map<String, Supplier<Object>> uses = new LinkedHashMap<>();

      EmbeddingModel embedder = beans.getBean(EmbeddingModel.class);
      List<TextSegment> segments = texts.stream().map(TextSegment::from).toList();
      var store = new InMemoryEmbeddingStore<TextSegment>();
      store.addAll(embedder.embedAll(segments).content(), segments);
      ContentRetriever fromStore =
          EmbeddingStoreContentRetriever.builder()
              .embeddingStore(store)
              .embeddingModel(embedder)
              .embeddingInputType(EmbeddingInputType.QUERY)
              .build();
      Query asked = Query.from(query);
      var aggregator = new ReRankingContentAggregator(beans.getBean(ScoringModel.class));
      List<Content> contents = segments.stream().map(Content::from).toList();
      uses.put("LangChain4j store", () -> pairs(fromStore.retrieve(asked), ContentMetadata.SCORE));
      uses.put(
          "LangChain4j reranker",
          () -> reranked(aggregator.aggregate(Map.of(asked, List.of(contents)))));
      uses.put(
          "LangChain4j search",
          () -> reranked(beans.getBean(ContentRetriever.class).retrieve(asked)));

      var springEmbedder = beans.getBean(org.springframework.ai.embedding.EmbeddingModel.class);
      List<Document> documents = texts.stream().map(Document::new).toList();
      SimpleVectorStore vectors = SimpleVectorStore.builder(springEmbedder).build();
      vectors.add(documents);
      var springQuery = new org.springframework.ai.rag.Query(query);
      uses.put("Spring AI store", () -> pairs(vectors.similaritySearch(query)));
      uses.put(
          "Spring AI reranker",
          () -> pairs(beans.getBean(DocumentPostProcessor.class).process(springQuery, documents)));
      uses.put(
          "Spring AI search",
          () -> pairs(beans.getBean(DocumentRetriever.class).retrieve(springQuery)));

      print(uses);
      beans.getBean("embedderModel", SavedModelBundle.class).rollBack();
      print(Map.of("texts that the next search embeds", () -> embeddedBy(search, query)));
      print(uses);
    }
  }

  private static int embeddedBy(Search search, String query) {
    AtomicInteger count = new AtomicInteger();
    Embedder counting =
        (kind, texts) -> {
          count.addAndGet(texts.size());
          return search.embedder().embed(kind, texts);
        };
    search.index().nearest(counting, query, 1);
    return count.get();
  }

  private static void print(Map<String, Supplier<Object>> uses) {
    Map<String, Object> found = new LinkedHashMap<>();
    uses.forEach(
        (name, use) -> {
          try {
            found.put(name, use.get());
          } catch (IllegalStateException e) {
            found.put(name, e.getMessage());
          }
        });
    System.out.println("found " + new JsonMapper().writeValueAsString(found));
  }

  private static Object reranked(List<Content> found) {
    return pairs(found, ContentMetadata.RERANKED_SCORE);
  }

  private static Object pairs(List<Content> found, ContentMetadata score) {
    return found.stream()
        .map(c -> List.of(c.textSegment().text(), c.metadata().get(score)))
        .toList();
  }

  private static Object pairs(List<Document> found) {
    return found.stream().map(d -> List.of(d.getText(), d.getScore())).toList();
  }
}
