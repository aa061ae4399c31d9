/** Gives Java Flight Recorder its events. It is not exported, and may change in any release. */
@NullMarked
package savedmodel.gateway.internal.jfr;

import org.jspecify.annotations.NullMarked;
