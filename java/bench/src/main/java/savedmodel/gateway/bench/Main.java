package savedmodel.gateway.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;
import org.openjdk.jmh.util.Statistics;
import savedmodel.gateway.SavedModelBundle;

/**
 * Runs the Java contenders, with the arguments and output of bench/in_python.py. The caller gives
 * each contender a JVM of its own, so JMH does not fork.
 */
public final class Main {
  private Main() {}

  private static ChainedOptionsBuilder options(
      Class<?> benchmark, String workload, double seconds) {
    return new OptionsBuilder()
        .include(benchmark.getName())
        .param("workload", workload)
        .mode(Mode.SampleTime)
        .timeUnit(TimeUnit.MICROSECONDS)
        .forks(0)
        .syncIterations(false)
        .warmupIterations(0)
        .measurementIterations(1)
        .measurementTime(TimeValue.milliseconds((long) (seconds * 1000)))
        .shouldFailOnError(true)
        .verbosity(VerboseMode.SILENT);
  }

  static double megabytes(String field) throws IOException {
    String status = Files.readString(Path.of("/proc/self/status"));
    return Long.parseLong(status.replaceAll("(?s).*" + field + ":\\s*(\\d+).*", "$1")) * 1024 / 1e6;
  }

  private static void calls(String contender) throws IOException, RunnerException {
    BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = orders.readLine(); line != null; line = orders.readLine()) {
      String[] order = line.split(" ", 3);
      RunResult run =
          new Runner(
                  options(Calls.class, order[2], Double.parseDouble(order[1]))
                      .param("contender", contender)
                      .threads(Integer.parseInt(order[0]))
                      .build())
              .runSingle();
      Statistics times = run.getPrimaryResult().getStatistics();
      System.out.printf(
          Locale.ROOT,
          "{\"median\": %f, \"p99\": %f, \"mean\": %f, \"megabytes\": %f}%n",
          times.getPercentile(50),
          times.getPercentile(99),
          times.getMean(),
          megabytes("VmRSS"));
    }
  }

  private static void copies(String model) throws RunnerException {
    ChainedOptionsBuilder options =
        options(Copies.class, model, 2).warmupIterations(1).warmupTime(TimeValue.seconds(2));
    for (RunResult run : new Runner(options.build()).run()) {
      String name = run.getPrimaryResult().getLabel();
      double median = run.getPrimaryResult().getStatistics().getPercentile(50);
      System.out.printf(Locale.ROOT, "{\"name\": \"%s\", \"median\": %f}%n", name, median);
    }
  }

  private static void first(String contender, String workload, long start) throws IOException {
    new Workload(Path.of(workload)).start(contender);
    double seconds = (System.nanoTime() - start) / 1e9;
    System.out.printf(
        Locale.ROOT, "{\"seconds\": %f, \"megabytes\": %f}%n", seconds, megabytes("VmHWM"));
  }

  /**
   * Returns the microseconds of a newly loaded model's first call, and the median over a second of
   * calls.
   */
  private static double[] firstAndSteady(boolean replay, Path workload) throws IOException {
    try (SavedModelBundle model =
        SavedModelBundle.loader(workload.resolve("warm")).warmUp(replay).load()) {
      Supplier<Object> caller = GatewayCaller.of(new Workload(workload), model);
      List<Long> times = new ArrayList<>();
      for (long total = 0; total < 1_000_000_000L; total += times.get(times.size() - 1)) {
        long start = System.nanoTime();
        Objects.requireNonNull(caller.get());
        times.add(System.nanoTime() - start);
      }
      long first = times.get(0);
      times.sort(null);
      return new double[] {first / 1e3, times.get(times.size() / 2) / 1e3};
    }
  }

  private static void warm(boolean replay, Path workload) throws IOException {
    double fresh = firstAndSteady(replay, workload)[0];
    double[] again = firstAndSteady(replay, workload);
    System.out.printf(
        Locale.ROOT, "{\"fresh\": %f, \"first\": %f, \"steady\": %f}%n", fresh, again[0], again[1]);
  }

  /**
   * Takes one kind of measurement, and prints its figures as lines of JSON.
   *
   * @param arguments "first", "warm", "copies", "busy", "stores", "text" or "calls", and then that
   *     kind's own arguments
   * @throws IOException if a workload cannot be read
   * @throws RunnerException if a timed call fails
   */
  public static void main(String[] arguments) throws IOException, RunnerException {
    long start = System.nanoTime();
    switch (arguments[0]) {
      case "first" -> first(arguments[1], arguments[2], start);
      case "warm" -> warm(arguments[1].equals("on"), Path.of(arguments[2]));
      case "copies" -> copies(arguments[1]);
      case "busy" -> Busy.serve(arguments[1], arguments[2]);
      case "stores" -> Stores.serve();
      case "text" -> Text.serve(arguments[1], arguments[2], Path.of(arguments[3]));
      default -> calls(arguments[1]);
    }
  }
}
