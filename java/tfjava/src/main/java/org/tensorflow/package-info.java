/**
 * This package offers TensorFlow Java 1.x's inference API on savedmodel-gateway. It cannot build
 * graphs, run eager ops, train or export.
 */
@NullMarked
package org.tensorflow;

import org.jspecify.annotations.NullMarked;
