package org.tensorflow.types;

import java.lang.reflect.Array;
import org.tensorflow.ndarray.Shape;

/** Checks the array that a {@code vectorOf} factory is given, and finds its shape. */
final class Vectors {
  private Vectors() {}

  static Shape shapeOf(Object array) {
    if (array == null) {
      throw new IllegalArgumentException("The values of a vector are null. Give an array.");
    }
    return Shape.of(Array.getLength(array));
  }
}
