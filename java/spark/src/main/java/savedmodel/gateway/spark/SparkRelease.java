package savedmodel.gateway.spark;

import java.lang.reflect.Constructor;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.ml.param.Param;
import org.apache.spark.package$;
import org.apache.spark.sql.catalyst.expressions.ApplyFunctionExpression;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.connector.catalog.functions.ScalarFunction;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import scala.Function1;
import scala.collection.Seq;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Makes the calls whose signatures differ between releases of Spark or of Scala. It does so by
 * reflection, so that one jar links on them all.
 */
final class SparkRelease {
  private SparkRelease() {}

  static void requireSupported() {
    if (version().matches("([0-2]|3\\.[0-4])\\..*")) {
      throw new GatewayException(
          StatusCode.FAILED_PRECONDITION,
          "gateway-spark needs Spark 3.5 or later, but this is Spark %s. Upgrade Spark."
              .formatted(version()));
    }
  }

  private static String version() {
    return package$.MODULE$.SPARK_VERSION();
  }

  /** In Spark 4.0.0, and in no other release, each constructor also takes a class tag. */
  @SuppressWarnings("unchecked")
  static <T> Param<T> param(String parent, String name, String doc, Function1<T, Object> isValid) {
    try {
      for (Constructor<?> each : Param.class.getConstructors()) {
        List<Class<?>> types = List.of(each.getParameterTypes());
        if (types.equals(List.of(String.class, String.class, String.class, Function1.class))) {
          return (Param<T>) each.newInstance(parent, name, doc, isValid);
        }
      }
      return Param.class
          .getConstructor(String.class, String.class, String.class, Function1.class, ClassTag.class)
          .newInstance(parent, name, doc, isValid, ClassTag$.MODULE$.AnyRef());
    } catch (ReflectiveOperationException e) {
      throw unsupported(e);
    }
  }

  static List<String> files(SparkContext context) {
    try {
      Seq<?> listed = (Seq<?>) SparkContext.class.getMethod("listFiles").invoke(context);
      return list(listed).stream().map(String.class::cast).toList();
    } catch (ReflectiveOperationException e) {
      throw unsupported(e);
    }
  }

  /** The arguments must be a sequence that Spark has made. */
  static Expression apply(ScalarFunction<?> function, Seq<Expression> arguments) {
    try {
      return (Expression)
          ApplyFunctionExpression.class.getConstructors()[0].newInstance(function, arguments);
    } catch (ReflectiveOperationException | IllegalArgumentException e) {
      throw unsupported(e);
    }
  }

  static <T> List<T> list(Seq<T> items) {
    List<T> list = new ArrayList<>();
    for (int i = 0; i < items.length(); i++) {
      list.add(items.apply(i));
    }
    return list;
  }

  private static GatewayException unsupported(Exception cause) {
    return new GatewayException(
        StatusCode.FAILED_PRECONDITION,
        "This gateway-spark does not work with Spark %s: %s. Upgrade gateway-spark."
            .formatted(version(), cause),
        cause);
  }
}
