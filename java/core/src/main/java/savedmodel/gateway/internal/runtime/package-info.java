/**
 * Finds a runtime jar on the classpath, and unpacks it into the cache. It is not exported, and may
 * change in any release.
 */
@NullMarked
package savedmodel.gateway.internal.runtime;

import org.jspecify.annotations.NullMarked;
