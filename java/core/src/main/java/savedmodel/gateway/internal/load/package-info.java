/**
 * Brings Python what only Java can read, such as the classpath, and drives a watch. It is not
 * exported, and may change in any release.
 */
@NullMarked
package savedmodel.gateway.internal.load;

import org.jspecify.annotations.NullMarked;
