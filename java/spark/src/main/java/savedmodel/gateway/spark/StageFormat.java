package savedmodel.gateway.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.Map;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/**
 * Writes and reads a saved stage: Spark ML's metadata with a format number added, and the model's
 * archive beside it. A saved stage names no path, so it can be moved.
 */
final class StageFormat {
  private static final int FORMAT_VERSION = 1;
  private static final String METADATA = "metadata/part-00000";
  private static final String MODEL = "model";
  private static final ObjectMapper JSON = new ObjectMapper();

  private StageFormat() {}

  /** Saves one stage, with a copy of its model. */
  static final class Writer extends MLWriter {
    private final SavedModelTransformer stage;

    Writer(SavedModelTransformer stage) {
      this.stage = stage;
    }

    /** Copies the model to the driver first, since overwriting deletes the folder it may be in. */
    @Override
    public void save(String path) throws IOException {
      stage.snapshot(sparkSession());
      super.save(path);
    }

    /** Writes the metadata last, so that a stage that has it is whole. */
    @Override
    public void saveImpl(String path) {
      try {
        FileSystem files =
            new Path(path).getFileSystem(sparkSession().sessionState().newHadoopConf());
        try (OutputStream out = files.create(new Path(path, MODEL))) {
          Files.copy(stage.snapshot(sparkSession()).file(), out);
        }
        try (OutputStream out = files.create(new Path(path, METADATA))) {
          out.write((metadata() + "\n").getBytes(UTF_8));
        }
      } catch (IOException e) {
        throw new GatewayException(
            StatusCode.UNAVAILABLE, "The stage cannot be saved to \"" + path + "\": " + e, e);
      }
    }

    private ObjectNode metadata() {
      ObjectNode metadata =
          JSON.createObjectNode()
              .put("class", SavedModelTransformer.class.getName())
              .put("formatVersion", FORMAT_VERSION)
              .put("timestamp", System.currentTimeMillis())
              .put("sparkVersion", sparkSession().version())
              .put("uid", stage.uid());
      ObjectNode set = metadata.putObject("paramMap");
      ObjectNode defaults = metadata.putObject("defaultParamMap");
      for (Param<?> param : stage.params()) {
        if (!param.equals(stage.modelPath())) {
          encode(param, set, defaults);
        }
      }
      return metadata;
    }

    private <T> void encode(Param<T> param, ObjectNode set, ObjectNode defaults) {
      if (stage.isSet(param)) {
        set.set(param.name(), JSON.valueToTree(stage.getOrDefault(param)));
      }
      defaults.set(param.name(), JSON.valueToTree(stage.getDefault(param).get()));
    }
  }

  /** Restores a stage, and refuses a folder of another class or format. */
  static final class Reader extends MLReader<SavedModelTransformer> {
    @Override
    public SavedModelTransformer load(String path) {
      try {
        FileSystem files =
            new Path(path).getFileSystem(sparkSession().sessionState().newHadoopConf());
        SavedModelTransformer stage;
        try (InputStream in = files.open(new Path(path, METADATA))) {
          stage = restore(path, JSON.readTree(in));
        }
        stage.setModelPath(files.makeQualified(new Path(path, MODEL)).toString());
        // The model is copied now, since a pipeline may be saved over itself.
        stage.snapshot(sparkSession());
        return stage;
      } catch (FileNotFoundException e) {
        throw unreadable(StatusCode.NOT_FOUND, path, "it has no " + METADATA, e);
      } catch (IOException | IllegalArgumentException e) {
        throw unreadable(StatusCode.DATA_LOSS, path, Failures.messageOf(e), e);
      }
    }

    private static SavedModelTransformer restore(String path, JsonNode metadata) {
      if (!metadata.path("class").asText().equals(SavedModelTransformer.class.getName())) {
        String why = "its class is \"" + metadata.path("class").asText() + "\"";
        throw unreadable(StatusCode.INVALID_ARGUMENT, path, why, null);
      }
      int version = metadata.required("formatVersion").asInt();
      if (version != FORMAT_VERSION) {
        throw new GatewayException(
            StatusCode.FAILED_PRECONDITION,
            "The stage in \"%s\" has format %d, and this gateway-spark reads %d. Upgrade it."
                .formatted(path, version, FORMAT_VERSION));
      }
      SavedModelTransformer stage = new SavedModelTransformer(metadata.required("uid").asText());
      for (Map.Entry<String, JsonNode> saved : metadata.required("defaultParamMap").properties()) {
        Param<Object> param = param(stage, saved.getKey());
        stage.setDefault(param, decode(stage, param, saved.getValue()));
      }
      for (Map.Entry<String, JsonNode> saved : metadata.required("paramMap").properties()) {
        Param<Object> param = param(stage, saved.getKey());
        stage.set(param, decode(stage, param, saved.getValue()));
      }
      return stage;
    }

    /** A plain param of Spark's decodes no map. */
    private static Object decode(SavedModelTransformer stage, Param<Object> param, JsonNode value) {
      return param.equals(stage.inputMapping()) || param.equals(stage.outputMapping())
          ? JSON.convertValue(value, new TypeReference<Map<String, String>>() {})
          : param.jsonDecode(value.toString());
    }

    private static Param<Object> param(SavedModelTransformer stage, String name) {
      if (!stage.hasParam(name)) {
        throw new IllegalArgumentException("it has the unknown param \"" + name + "\"");
      }
      return stage.getParam(name);
    }

    private static GatewayException unreadable(
        StatusCode code, String path, String why, @Nullable Exception cause) {
      return Failures.of(
          code,
          "\"%s\" is not a saved SavedModelTransformer: %s. Give the folder that its save wrote."
              .formatted(path, why),
          cause);
    }
  }
}
