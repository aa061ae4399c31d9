package savedmodel.gateway.spark;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.ml.param.Param;

/**
 * Maps a signature's inputs or outputs to columns, in the order that they were set. A saved stage
 * stores it as a JSON object.
 */
final class MappingParam extends Param<Map<String, String>> {
  private static final long serialVersionUID = 1;

  MappingParam(String parent, String name, String doc) {
    super(parent, name, doc);
  }

  static Map<String, String> plus(Map<String, String> mapping, String name, String column) {
    Map<String, String> more = new LinkedHashMap<>(mapping);
    more.put(Objects.requireNonNull(name, "name"), Objects.requireNonNull(column, "column"));
    return Collections.unmodifiableMap(more);
  }

  @Override
  public String jsonEncode(Map<String, String> mapping) {
    return new ObjectMapper().valueToTree(mapping).toString();
  }

  @Override
  public Map<String, String> jsonDecode(String json) {
    try {
      return Collections.unmodifiableMap(
          new ObjectMapper().readValue(json, new TypeReference<Map<String, String>>() {}));
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(name() + " is not a JSON object of strings: " + json, e);
    }
  }
}
