package savedmodel.gateway.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import savedmodel.gateway.Result;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.Tensor;

/**
 * Runs a text model on the rows that bench/text orders, and checks every answer. For
 * bench/precision it also takes images, and writes the answers to the file in the property
 * "answers".
 *
 * <p>An order is a line "CALLERS REQUEST...". A request has calls that are separated by ";", and a
 * call has the numbers of its rows, which are padded to the longest.
 */
final class Text {
  private static final String PIXELS = "pixel_values";
  private static final int SIDE = 224;

  private final Map<String, int[][]> ids = new HashMap<>();
  private final List<String> texts;
  private final List<float[]> images = new ArrayList<>();
  private final List<String> expected;
  private final Function<int[], float[]> model;

  /** The contender is "onnx" with its settings, "bridge", "batched" or "plain". */
  private Text(String contender, String path, Path rows) throws IOException {
    for (String name : List.of("input_ids", "attention_mask", "token_type_ids")) {
      if (Files.exists(rows.resolve(name))) {
        List<String> lines = Files.readAllLines(rows.resolve(name));
        ids.put(name, lines.stream().map(line -> integers(line, " ")).toArray(int[][]::new));
      }
    }
    if (Files.exists(rows.resolve(PIXELS))) {
      var pixels = ByteBuffer.wrap(Files.readAllBytes(rows.resolve(PIXELS))).asFloatBuffer();
      while (pixels.hasRemaining()) {
        images.add(new float[3 * SIDE * SIDE]);
        pixels.get(images.get(images.size() - 1));
      }
    }
    Path sentences = rows.resolve("text");
    texts = Files.exists(sentences) ? Files.readAllLines(sentences) : List.of();
    expected = Files.readAllLines(rows.resolve("expected"));
    if (contender.startsWith("onnx") && !images.isEmpty()) {
      var onnx = OnnxCaller.forFloats(contender, PIXELS, 1, 3, SIDE, SIDE);
      model = rowNumbers -> onnx.apply(images.get(rowNumbers[0]));
    } else if (contender.startsWith("onnx")) {
      var onnx = OnnxCaller.forTokens(contender);
      model = (ids.isEmpty() ? onnx.compose(tokenizer(path)) : onnx).compose(this::inputs);
    } else if (contender.equals("bridge")) {
      model = BridgeCaller.of(path).compose(this::inputs);
    } else {
      var loader = SavedModelBundle.loader(path);
      SavedModelBundle loaded =
          (contender.equals("batched") ? loader.withBatching() : loader).load();
      model = rowNumbers -> loaded.call(inputs(rowNumbers)).get(0).toFloatArray();
    }
  }

  private static Function<Map<String, Tensor>, Map<String, Tensor>> tokenizer(String path) {
    SavedModelBundle tokenizer = SavedModelBundle.load(path.replace("_text", "_tokens"));
    return inputs -> {
      Result tokens = tokenizer.call(inputs);
      return Map.of("input_ids", tokens.get("ids"), "attention_mask", tokens.get("mask"));
    };
  }

  private static int[] integers(String text, String separator) {
    return Arrays.stream(text.split(separator, -1)).mapToInt(Integer::parseInt).toArray();
  }

  private Map<String, Tensor> inputs(int[] rows) {
    if (!images.isEmpty()) {
      return Map.of(PIXELS, Tensor.of(images.get(rows[0]), 1, 3, SIDE, SIDE));
    }
    Map<String, Tensor> inputs = new HashMap<>();
    ids.forEach(
        (name, all) -> {
          int length = Arrays.stream(rows).map(row -> all[row].length).max().orElseThrow();
          int[] padded = new int[rows.length * length];
          for (int i = 0; i < rows.length; i++) {
            System.arraycopy(all[rows[i]], 0, padded, i * length, all[rows[i]].length);
          }
          inputs.put(name, Tensor.of(padded, rows.length, length));
        });
    if (ids.isEmpty()) {
      inputs.put(
          "text", Tensor.of(Arrays.stream(rows).mapToObj(texts::get).toArray(String[]::new)));
    }
    return inputs;
  }

  private void check(int[] rows, float[] answer) {
    int at = 0;
    for (int row : rows) {
      for (String word : expected.get(row).split(" ", -1)) {
        double wanted = Double.parseDouble(word);
        if (!(Math.abs(answer[at++] - wanted) <= 1e-3 * (1 + Math.abs(wanted)))) {
          throw new IllegalStateException("The answer for row " + row + " is wrong.");
        }
      }
    }
  }

  /** Each line has a row's number, and then its answer. */
  private static List<String> lines(int[] rows, float[] answer) {
    List<String> lines = new ArrayList<>();
    int width = answer.length / rows.length;
    for (int i = 0; i < rows.length; i++) {
      float[] own = Arrays.copyOfRange(answer, i * width, (i + 1) * width);
      lines.add(rows[i] + " " + Arrays.toString(own).replaceAll("[\\[\\],]", ""));
    }
    return lines;
  }

  private record Answered(List<int[]> calls, List<float[]> answers, long nanos) {}

  private Answered timed(List<int[]> calls) {
    long start = System.nanoTime();
    List<float[]> answers = calls.stream().map(model).toList();
    return new Answered(calls, answers, System.nanoTime() - start);
  }

  private void follow(ExecutorService callers, List<String> words) throws IOException {
    List<List<int[]>> requests = new ArrayList<>();
    for (String word : words) {
      requests.add(Arrays.stream(word.split(";", -1)).map(call -> integers(call, ",")).toList());
    }
    long start = System.nanoTime();
    List<CompletableFuture<Answered>> begun =
        requests.stream()
            .map(calls -> CompletableFuture.supplyAsync(() -> timed(calls), callers))
            .toList();
    List<Answered> all = begun.stream().map(CompletableFuture::join).toList();
    double seconds = (System.nanoTime() - start) / 1e9;
    String written = System.getProperty("answers");
    List<String> lines = new ArrayList<>();
    for (Answered each : all) {
      for (int i = 0; i < each.calls().size(); i++) {
        if (written == null) {
          check(each.calls().get(i), each.answers().get(i));
        } else {
          lines.addAll(lines(each.calls().get(i), each.answers().get(i)));
        }
      }
    }
    if (written != null) {
      Files.write(Path.of(written), lines);
    }
    long[] nanos = all.stream().mapToLong(Answered::nanos).sorted().toArray();
    System.out.printf(
        Locale.ROOT,
        "{\"seconds\": %f, \"p99\": %f, \"megabytes\": %f}%n",
        seconds,
        (double) nanos[nanos.length * 99 / 100] / 1e9,
        Main.megabytes("VmRSS"));
  }

  static void serve(String contender, String model, Path rows) throws IOException {
    Text text = new Text(contender, model, rows);
    Map<Integer, ExecutorService> pools = new HashMap<>();
    BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    try {
      for (String line = orders.readLine(); line != null; line = orders.readLine()) {
        List<String> words = List.of(line.split(" ", -1));
        int callers = Integer.parseInt(words.get(0));
        text.follow(
            pools.computeIfAbsent(callers, Executors::newFixedThreadPool),
            words.subList(1, words.size()));
      }
    } finally {
      pools.values().forEach(ExecutorService::shutdown);
    }
  }
}
