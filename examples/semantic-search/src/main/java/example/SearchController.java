package example;

import java.util.List;
import java.util.Map;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

@RestController
class SearchController {
  private final Search search;

  SearchController(Search search) {
    this.search = search;
  }

  @PostMapping("/documents")
  void put(@RequestBody Map<String, String> textsById) {
    search.index().put(search.embedder(), textsById);
  }

  @DeleteMapping("/documents/{id}")
  ResponseEntity<Void> remove(@PathVariable String id) {
    return ResponseEntity.status(search.index().remove(id) ? 200 : 404).build();
  }

  @GetMapping("/search")
  List<Hit> search(
      @RequestParam String q,
      @RequestParam(defaultValue = "5") int limit,
      @RequestParam(defaultValue = "true") boolean rerank) {
    if (limit < 1 || limit > 1000) {
      throw new GatewayException(StatusCode.INVALID_ARGUMENT, "Give a limit from 1 to 1000.");
    }
    return rerank ? search.find(q, limit) : search.index().nearest(search.embedder(), q, limit);
  }

  @PostMapping("/embed")
  Embedder.Vectors embed(
      @RequestBody List<String> texts,
      @RequestParam(defaultValue = "DOCUMENT") Embedder.Kind kind) {
    return search.embedder().embed(kind, texts);
  }

  @PostMapping("/rerank")
  double[] rerank(@RequestParam String q, @RequestBody List<String> texts) {
    return search.reranker().score(q, texts);
  }

  @ExceptionHandler
  ResponseEntity<String> refuse(GatewayException e) {
    return ResponseEntity.status(e.code().httpStatus()).body(e.getMessage());
  }
}
