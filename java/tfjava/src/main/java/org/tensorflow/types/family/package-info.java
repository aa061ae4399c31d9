/** These interfaces group the tensor types, so that a method can accept any of one kind. */
@NullMarked
package org.tensorflow.types.family;

import org.jspecify.annotations.NullMarked;
