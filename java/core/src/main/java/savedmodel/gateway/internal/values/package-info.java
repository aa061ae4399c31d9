/** Reads and packs the elements of tensors. It is not exported, and may change in any release. */
@NullMarked
package savedmodel.gateway.internal.values;

import org.jspecify.annotations.NullMarked;
