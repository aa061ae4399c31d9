/** This package has the op classes that compiled libraries most often mention. */
@NullMarked
package org.tensorflow.op.core;

import org.jspecify.annotations.NullMarked;
