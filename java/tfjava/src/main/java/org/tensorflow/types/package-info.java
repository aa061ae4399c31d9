/**
 * Each interface here is a tensor of one element type, with the factories that make one. Every
 * factory copies what it is given to the Java heap.
 */
@NullMarked
package org.tensorflow.types;

import org.jspecify.annotations.NullMarked;
