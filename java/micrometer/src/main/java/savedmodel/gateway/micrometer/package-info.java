/** Publishes a model's counters and latencies through Micrometer. */
@NullMarked
package savedmodel.gateway.micrometer;

import org.jspecify.annotations.NullMarked;
