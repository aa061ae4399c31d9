/**
 * Binds the native core, and keeps the references that Java has to its models. It is not exported,
 * and may change in any release.
 */
@NullMarked
package savedmodel.gateway.internal.jni;

import org.jspecify.annotations.NullMarked;
