/** Runs a SavedModel over the rows of a Spark DataFrame. */
@NullMarked
package savedmodel.gateway.spark;

import org.jspecify.annotations.NullMarked;
