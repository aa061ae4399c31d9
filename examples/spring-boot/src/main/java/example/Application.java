package example;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.micrometer.ModelMetrics;

@SpringBootApplication
public class Application {
  public static void main(String[] args) {
    SpringApplication.run(Application.class, args);
  }

  /** Spring closes it at shutdown, after the last request. */
  @Bean
  SavedModelBundle model(
      @Value("${model}") String path,
      @Value("${watch}") boolean watch,
      @Value("${max-pending}") int maxPending) {
    var loader = SavedModelBundle.loader(path).withBatching().withMaxPending(maxPending);
    return watch ? loader.watch() : loader.load();
  }

  /** Spring binds it to the application's registry. */
  @Bean
  ModelMetrics metrics(SavedModelBundle model) {
    return new ModelMetrics("tokenizer", model);
  }
}
