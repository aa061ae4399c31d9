package example;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.SessionFunction;

@RestController
class TokenizerController {
  private final SessionFunction tokenizer;

  TokenizerController(SavedModelBundle model, @Value("${timeout}") Duration timeout) {
    tokenizer = model.function("serving_default").withTimeout(timeout);
  }

  /** The server's thread is free while the call waits and runs. */
  @PostMapping("/tokenize")
  CompletableFuture<List<Object>> tokenize(@RequestBody List<String> texts) {
    return tokenizer
        .callAsync(Map.of("text", texts))
        .thenApply(out -> out.get("output_0").toList());
  }

  @ExceptionHandler
  ResponseEntity<String> refuse(GatewayException e) {
    return ResponseEntity.status(e.code().httpStatus()).body(e.getMessage());
  }
}
