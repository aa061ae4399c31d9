package savedmodel.gateway.spark;

import java.io.File;
import java.io.Serializable;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkFiles;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.internal.runtime.RuntimeJar;

/**
 * Finds the Python that Spark's settings name for a process, and has the core start that one.
 *
 * <p>Any thread may use it. Loads that name a Python to the core take turns until one has
 * succeeded.
 *
 * @param name the setting that it came from
 * @param command empty if no setting names one, which leaves the search to the core
 */
record PythonSetting(String name, String command) implements Serializable {
  private static final String PROPERTY = "gateway.python";
  private static final String EVERYWHERE = "spark.pyspark.python";
  private static final String DRIVER = "spark.pyspark.driver.python";
  private static final String VARIABLE = "PYSPARK_PYTHON";

  /** {@code gateway/spark.py} sets this property to its own interpreter. */
  private static final String PYSPARK = "gateway.pyspark.python";

  private static volatile boolean started;

  /** Finds the driver's Python, by trying the settings in the order that PySpark does. */
  static PythonSetting forDriver() {
    PythonSetting shell = variable("PYSPARK_DRIVER_PYTHON");
    // That variable also chooses the pyspark shell's front end, which is not a plain Python.
    boolean frontEnd = new File(shell.command).getName().matches("(jupyter|ipython).*");
    return conf(DRIVER)
        .or(conf(EVERYWHERE))
        .or(frontEnd ? variable(VARIABLE) : shell.or(variable(VARIABLE)))
        .or(new PythonSetting("the Python that runs PySpark", System.getProperty(PYSPARK, "")));
  }

  /**
   * Reads the driver's variable, which PySpark also applies to the executors. Call it on the
   * driver.
   */
  static PythonSetting forExecutors() {
    return variable(VARIABLE);
  }

  /** Prefers an executor's own settings to this one, which came from the driver. */
  PythonSetting onExecutor() {
    return conf(EVERYWHERE).or(variable(VARIABLE)).or(this);
  }

  private static PythonSetting conf(String name) {
    return new PythonSetting(name, SparkEnv.get().conf().get(name, ""));
  }

  private static PythonSetting variable(String name) {
    return new PythonSetting(name, Objects.requireNonNullElse(System.getenv(name), ""));
  }

  private PythonSetting or(PythonSetting other) {
    return command.isEmpty() ? other : this;
  }

  /**
   * Runs a load. The core reads its property when it starts Python, so that is set for the first
   * load only, and only if the user has not named a Python to the core itself. A runtime jar comes
   * first too, since clusters set PySpark's Python whether or not a job needs one.
   */
  <T> T during(Supplier<T> load) {
    if (!started && !command.isEmpty() && variable("GATEWAY_PYTHON").command.isEmpty()) {
      synchronized (PythonSetting.class) {
        if (!started && System.getProperty(PROPERTY) == null && !hasRuntimeJar()) {
          System.setProperty(PROPERTY, resolved());
          try {
            T loaded = load.get();
            started = true;
            return loaded;
          } catch (GatewayException e) {
            throw Failures.messageOf(e).contains(PROPERTY) ? explained(e) : e;
          } finally {
            System.clearProperty(PROPERTY);
          }
        }
      }
    }
    T loaded = load.get();
    started = true;
    return loaded;
  }

  private static boolean hasRuntimeJar() {
    return new RuntimeJar(Thread.currentThread().getContextClassLoader()).isPresent();
  }

  /**
   * Makes a relative path absolute. An executor unpacks --archives into its working folder, but a
   * driver in client mode unpacks them elsewhere.
   */
  private String resolved() {
    if (!command.contains("/") || new File(command).isAbsolute()) {
      return command;
    }
    File unpacked = new File(SparkFiles.getRootDirectory(), command);
    return (unpacked.exists() ? unpacked : new File(command)).getAbsolutePath();
  }

  private GatewayException explained(GatewayException failure) {
    String message = Failures.messageOf(failure).replace("the " + PROPERTY + " property", name);
    return Failures.reworded(
        failure, message + " On Spark, set " + EVERYWHERE + ", and " + DRIVER + " if it differs.");
  }
}
