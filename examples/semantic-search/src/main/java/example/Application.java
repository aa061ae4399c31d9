package example;

import java.time.Duration;
import java.util.List;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import savedmodel.gateway.Gateway;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.micrometer.ModelMetrics;

/** Serves the newest version of each model. Spring closes the models at shutdown. */
@SpringBootApplication
public class Application {
  @Value("${models}")
  private String models;

  @Value("${max-pending}")
  private int maxPending;

  @Value("${timeout}")
  private Duration timeout;

  /** Starts the service, or runs a command of the gateway such as {@code tune}. */
  public static void main(String[] args) {
    if (args.length > 0 && !args[0].startsWith("--")) {
      Gateway.main(args);
    } else {
      SpringApplication.run(Application.class, args);
    }
  }

  private SavedModelBundle.Loader loader(String name) {
    return SavedModelBundle.loader(models + "/" + name)
        .requireTuned()
        .withBatching()
        .withMaxPending(maxPending);
  }

  /** A new version embeds all the documents while the old one serves, and is then swapped in. */
  @Bean
  SavedModelBundle embedderModel(Index index, @Value("${reindex-timeout}") Duration reindex) {
    SavedModelBundle model =
        loader("embedder")
            .withCheck(candidate -> index.prepare(Embedder.of(candidate, timeout)))
            .withLoadTimeout(reindex)
            .requireCompatible(false) // its vectors may have another length
            .watch();
    model.addListener(event -> index.keepOnly(Embedder.of(model, timeout).fingerprint()));
    return model;
  }

  @Bean
  SavedModelBundle rerankerModel() {
    return loader("reranker")
        .withCheck(candidate -> new Reranker(candidate, timeout).score("", List.of("")))
        .watch();
  }

  @Bean
  Embedder embedder(SavedModelBundle embedderModel) {
    return Embedder.of(embedderModel, timeout);
  }

  /** This is for a vector store other than {@link Index}, which cannot follow a new version. */
  @Bean
  Embedder storeEmbedder(Embedder embedder, @Value("${store-fingerprint}") String fingerprint) {
    return embedder.only(fingerprint.isEmpty() ? embedder.fingerprint() : fingerprint);
  }

  @Bean
  Reranker reranker(SavedModelBundle rerankerModel) {
    return new Reranker(rerankerModel, timeout);
  }

  @Bean
  ModelMetrics embedderMetrics(SavedModelBundle embedderModel) {
    return new ModelMetrics("embedder", embedderModel);
  }

  @Bean
  ModelMetrics rerankerMetrics(SavedModelBundle rerankerModel) {
    return new ModelMetrics("reranker", rerankerModel);
  }
}
