package savedmodel.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.TreeMap;
import savedmodel.gateway.internal.host.Wire;

/**
 * Says what a model serves, and what its watch is doing. It does not change afterwards, and prints
 * as a few lines for an operator.
 */
public final class ModelStatus {
  private static final List<String> ON_TENSORFLOW = List.of("tensorflow");
  private static final List<String> IN_FLOAT32 = List.of("float32");

  /** These are named as in {@code gateway/_watch/status.py}. Most may be absent. */
  private final Wire fields;

  /** This says why the core has left the tuning since the load, or is empty. */
  private final String lostTuning;

  ModelStatus(Wire fields, byte[] lostTuning) {
    this.fields = fields;
    this.lostTuning = new String(lostTuning, UTF_8);
  }

  /**
   * {@return false between versions, under {@link SavedModelBundle.Loader#unloadFirst}} It is also
   * false while a model that runs in another process has lost that process.
   */
  public boolean isServing() {
    return !fields.has("is_serving") || fields.get("is_serving").flag();
  }

  /** {@return the number of the version folder that is served, if there is one} */
  public OptionalLong version() {
    return fields.optionalNumber("version");
  }

  /** {@return since when it has served that version, or none} */
  public Instant since() {
    return instant(fields.get("since").text());
  }

  /**
   * {@return the backends that run each signature's calls, from the smallest inputs to the largest}
   * The names are "tensorflow", "frozen", "openvino" and "rows".
   */
  public SortedMap<String, List<String>> backends() {
    return bySignature("names", ON_TENSORFLOW);
  }

  /**
   * {@return the precisions in which each signature's calls are computed, from the smallest inputs
   * to the largest} The names are "float32", which is the model's own, "bfloat16", "int8" and
   * "int8_dynamic".
   */
  public SortedMap<String, List<String>> precisions() {
    return bySignature("precisions", IN_FLOAT32);
  }

  private SortedMap<String, List<String>> bySignature(String field, List<String> untuned) {
    SortedMap<String, List<String>> found = new TreeMap<>();
    for (Wire each : fields.get("backends").items()) {
      List<String> names = List.copyOf(each.get(field).texts());
      found.put(each.get("key").text(), lostTuning.isEmpty() ? names : untuned);
    }
    return Collections.unmodifiableSortedMap(found);
  }

  /** {@return why the model does not follow all of its tuning, if that is so} */
  public Optional<String> fallback() {
    return lostTuning.isEmpty() ? fields.optionalText("fallback") : Optional.of(lostTuning);
  }

  /** {@return the version that is pinned, if any} */
  public OptionalLong pinned() {
    return fields.optionalNumber("pinned");
  }

  /** {@return the version that is being loaded, warmed or checked, if any} */
  public OptionalLong loading() {
    return fields.optionalNumber("loading");
  }

  /** {@return the reason for each version that is still as it was when it was rejected} */
  public SortedMap<Long, String> rejected() {
    SortedMap<Long, String> reasons = new TreeMap<>();
    for (Wire each : fields.has("rejected") ? fields.get("rejected").items() : List.<Wire>of()) {
      reasons.put(each.get("version").number(), each.get("reason").text());
    }
    return Collections.unmodifiableSortedMap(reasons);
  }

  /** {@return when the folder was last read, if the model is watched} */
  public Optional<Instant> lastRead() {
    return fields.optionalText("last_read").map(ModelStatus::instant);
  }

  /** {@return what keeps the watch from following its folder, if anything does} */
  public Optional<String> problem() {
    return fields.optionalText("problem");
  }

  /** {@return the number of swaps so far} */
  public long swaps() {
    return fields.optionalNumber("swaps").orElse(0);
  }

  /** {@return the number of rejections so far} A try that fails as the last did adds none. */
  public long rejections() {
    return fields.optionalNumber("rejections").orElse(0);
  }

  private static Instant instant(String seconds) {
    return Instant.EPOCH.plusNanos(Math.round(Double.parseDouble(seconds) * 1e6) * 1000);
  }

  private static String shown(Instant time) {
    return DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss 'UTC'", Locale.ROOT)
        .format(time.atOffset(ZoneOffset.UTC));
  }

  @Override
  public String toString() {
    String served = version().isPresent() ? "version " + version().getAsLong() : "the model";
    List<String> lines = new ArrayList<>();
    lines.add("Serving " + (isServing() ? served : "nothing") + " since " + shown(since()));
    backends()
        .forEach(
            (key, names) -> {
              List<String> used = precisions().getOrDefault(key, IN_FLOAT32);
              String reduced = used.equals(IN_FLOAT32) ? "" : " in " + String.join(", ", used);
              if (!names.equals(ON_TENSORFLOW)) {
                lines.add(
                    "Signature \"" + key + "\" runs on " + String.join(", ", names) + reduced);
              }
            });
    fallback().ifPresent(why -> lines.add("Not tuned in full: " + why));
    pinned().ifPresent(number -> lines.add("Pinned to version " + number));
    loading().ifPresent(number -> lines.add("Loading version " + number));
    rejected().forEach((number, reason) -> lines.add("Rejected version " + number + ": " + reason));
    problem().ifPresent(problem -> lines.add("Problem: " + problem));
    lastRead().ifPresent(time -> lines.add("The folder was last read at " + shown(time)));
    return String.join("\n", lines);
  }
}
