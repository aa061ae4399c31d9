/**
 * Binds the native core, and keeps the holds that Java has on its models. It is not exported, and
 * may change in any release.
 */
@NullMarked
package savedmodel.gateway.internal.jni;

import org.jspecify.annotations.NullMarked;
