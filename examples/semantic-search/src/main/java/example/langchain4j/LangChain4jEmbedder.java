package example.langchain4j;

import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.model.embedding.EmbeddingModel;
import dev.langchain4j.model.embedding.request.EmbeddingInput;
import dev.langchain4j.model.embedding.request.EmbeddingInputType;
import dev.langchain4j.model.embedding.request.EmbeddingParameter;
import dev.langchain4j.model.embedding.request.EmbeddingRequest;
import dev.langchain4j.model.embedding.request.EmbeddingRequestParameters;
import dev.langchain4j.model.embedding.response.EmbeddingResponse;
import example.Embedder;
import example.Embedder.Kind;
import example.Embedder.Vectors;
import java.util.Arrays;
import java.util.Set;

/** Embeds a text as a document, unless the request's input type says that it is a query. */
public record LangChain4jEmbedder(Embedder embedder) implements EmbeddingModel {
  @Override
  public EmbeddingResponse doEmbed(EmbeddingRequest request) {
    Kind kind = request.inputType() == EmbeddingInputType.QUERY ? Kind.QUERY : Kind.DOCUMENT;
    Vectors vectors =
        embedder.embed(kind, request.inputs().stream().map(EmbeddingInput::text).toList());
    return EmbeddingResponse.builder()
        .embeddings(Arrays.stream(vectors.rows()).map(Embedding::from).toList())
        .modelName(vectors.fingerprint())
        .build();
  }

  @Override
  public Set<EmbeddingParameter<?>> supportedParameters() {
    return Set.of(EmbeddingRequestParameters.INPUT_TYPE);
  }
}
