/**
 * This package has the types by which TensorFlow Java names ops. It cannot add an op to a graph.
 */
@NullMarked
package org.tensorflow.op;

import org.jspecify.annotations.NullMarked;
