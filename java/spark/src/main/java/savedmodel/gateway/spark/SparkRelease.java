package savedmodel.gateway.spark;

import org.apache.spark.package$;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import scala.util.Properties;

/**
 * Refuses a release of Spark that this module has not been tested on.
 *
 * <p>{@link RowStep} and {@link Shipping} use internals that any release may change, so there is an
 * upper bound too. This class must link on every release, and so uses nothing else of Spark's.
 */
final class SparkRelease {
  private SparkRelease() {}

  /** Scala needs no check of its own, since Spark 4 is built only for 2.13. */
  static void requireSupported() {
    String found = package$.MODULE$.SPARK_VERSION();
    // Spark 4.0.0 lacks the constructor of Param that the later releases have.
    if (!found.matches("4\\.[0-3]\\..*") || found.startsWith("4.0.0")) {
      throw new GatewayException(
          StatusCode.FAILED_PRECONDITION,
          ("gateway-spark needs Spark 4.0.1 to 4.3 with Scala 2.13, but this is Spark %s with Scala"
                  + " %s. Run the application on one of those releases.")
              .formatted(found, Properties.versionNumberString()));
    }
  }
}
