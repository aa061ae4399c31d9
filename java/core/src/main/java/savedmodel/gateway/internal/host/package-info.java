/**
 * Defines the host and the reference to a model, which are all that the API uses of Python and the
 * core, and implements them for this process. It is not exported, and may change in any release.
 */
@NullMarked
package savedmodel.gateway.internal.host;

import org.jspecify.annotations.NullMarked;
