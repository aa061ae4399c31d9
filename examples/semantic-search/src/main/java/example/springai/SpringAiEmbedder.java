package example.springai;

import example.Embedder;
import example.Embedder.Kind;
import java.util.List;
import java.util.stream.IntStream;
import org.springframework.ai.document.Document;
import org.springframework.ai.embedding.Embedding;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.ai.embedding.EmbeddingRequest;
import org.springframework.ai.embedding.EmbeddingResponse;

/**
 * Embeds a lone string as a query, since vector stores pass a query so, and all else as documents.
 */
public record SpringAiEmbedder(Embedder embedder) implements EmbeddingModel {
  @Override
  public EmbeddingResponse call(EmbeddingRequest request) {
    float[][] rows = embedder.embed(Kind.DOCUMENT, request.getInstructions()).rows();
    return new EmbeddingResponse(
        IntStream.range(0, rows.length).mapToObj(i -> new Embedding(rows[i], i)).toList());
  }

  @Override
  public float[] embed(Document document) {
    return embed(List.of(getEmbeddingContent(document))).get(0);
  }

  @Override
  public float[] embed(String query) {
    return embedder.embed(Kind.QUERY, List.of(query)).rows()[0];
  }
}
