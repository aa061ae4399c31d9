/**
 * Finds a Python that has the gateway, starts it in this process, and sends it requests. It is not
 * exported, and may change in any release.
 */
@NullMarked
package savedmodel.gateway.internal.host;

import org.jspecify.annotations.NullMarked;
