/**
 * This package offers TensorFlow Java 1.x's inference API on savedmodel-gateway. The classes that
 * build graphs, run eager ops or train are left out.
 */
@NullMarked
package org.tensorflow;

import org.jspecify.annotations.NullMarked;
