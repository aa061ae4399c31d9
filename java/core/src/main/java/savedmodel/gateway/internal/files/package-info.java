/**
 * Keeps files that must be safe from other users and must not outlive their use. It is not
 * exported, and may change in any release.
 */
@NullMarked
package savedmodel.gateway.internal.files;

import org.jspecify.annotations.NullMarked;
