package org.tensorflow;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads the options that TensorFlow Java has no method for. They are system properties, since a
 * library that loads a model gives no access to its loader. A count of zero is one that is not set.
 */
record Settings(
    boolean requireTuned,
    boolean batching,
    int maxBatchSize,
    @Nullable Duration batchDelay,
    boolean assumeIndependentRows,
    int maxPending,
    @Nullable Duration timeout) {
  static final String PREFIX = "gateway.tfjava.";
  private static final List<String> NAMES =
      List.of(
          "assumeIndependentRows",
          "batchDelayMillis",
          "batching",
          "maxBatchSize",
          "maxPending",
          "requireTuned",
          "timeoutMillis");

  /** Returns the properties as they are now, or throws if one has a wrong value. */
  static Settings read() {
    for (String key : System.getProperties().stringPropertyNames()) {
      if (key.startsWith(PREFIX) && !NAMES.contains(key.substring(PREFIX.length()))) {
        Loads.warn(
            "The system property "
                + key
                + " is unknown, and has no effect. After \""
                + PREFIX
                + "\" comes one of "
                + NAMES
                + ".");
      }
    }
    int size = count("maxBatchSize");
    Duration delay = millis("batchDelayMillis");
    Duration timeout = millis("timeoutMillis");
    if (delay != null && size == 0) {
      throw new IllegalArgumentException(
          PREFIX
              + "batchDelayMillis is the wait for a batch to fill. Set "
              + PREFIX
              + "maxBatchSize too.");
    }
    return new Settings(
        flag("requireTuned", false),
        flag("batching", size > 0),
        size,
        delay,
        flag("assumeIndependentRows", false),
        count("maxPending"),
        Duration.ZERO.equals(timeout) ? null : timeout);
  }

  private static boolean flag(String name, boolean otherwise) {
    String text = System.getProperty(PREFIX + name, String.valueOf(otherwise)).strip();
    if (!text.matches("(?i)true|false")) {
      throw wrong(name, "true or false");
    }
    return Boolean.parseBoolean(text);
  }

  private static int count(String name) {
    String text = System.getProperty(PREFIX + name);
    if (text != null && !text.strip().matches("[1-9]\\d{0,8}")) {
      throw wrong(name, "a whole number from 1 to 999999999");
    }
    return text == null ? 0 : Integer.parseInt(text.strip());
  }

  private static @Nullable Duration millis(String name) {
    String text = System.getProperty(PREFIX + name);
    if (text != null && !text.strip().matches("\\d{1,12}(\\.\\d+)?")) {
      throw wrong(name, "a number of milliseconds, such as 250 or 0.5");
    }
    return text == null ? null : Duration.ofNanos((long) Math.ceil(Double.parseDouble(text) * 1e6));
  }

  private static IllegalArgumentException wrong(String name, String wanted) {
    return new IllegalArgumentException(
        String.format(
            "The system property %s is \"%s\". Set it to %s.",
            PREFIX + name, System.getProperty(PREFIX + name), wanted));
  }

  /** Sets the options of batching on a loader. */
  void batch(savedmodel.gateway.SavedModelBundle.Loader loader) {
    if (batchDelay != null) {
      loader.withBatching(maxBatchSize, batchDelay);
    } else if (maxBatchSize > 0) {
      loader.withBatching(maxBatchSize);
    } else {
      loader.withBatching();
    }
    if (assumeIndependentRows) {
      loader.assumeIndependentRows();
    }
  }
}
