/** Binds the native core. It is not exported, and may change in any release. */
@NullMarked
package savedmodel.gateway.internal.jni;

import org.jspecify.annotations.NullMarked;
