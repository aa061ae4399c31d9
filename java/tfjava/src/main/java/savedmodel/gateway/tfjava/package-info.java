/**
 * This package guards against a mixed classpath. It is not exported, and may change in any release.
 */
@NullMarked
package savedmodel.gateway.tfjava;

import org.jspecify.annotations.NullMarked;
