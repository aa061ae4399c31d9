package org.tensorflow;

import java.util.Objects;
import java.util.stream.Stream;

/**
 * Explains a protobuf-java that TensorFlow's messages cannot run on. The bridge leaves the choice
 * of its version to the application, which may have an old one for another library's sake.
 */
final class Protobuf {
  private static final boolean FITS = fits();

  private Protobuf() {}

  /**
   * Release 3.19 added the method, release 4 moved it to a superclass, and 4.26 lacks the class.
   */
  private static boolean fits() {
    try {
      Class<?> message = Class.forName("com.google.protobuf.GeneratedMessageV3");
      return Stream.<Class<?>>iterate(message, Objects::nonNull, Class::getSuperclass)
          .flatMap(each -> Stream.of(each.getDeclaredMethods()))
          .anyMatch(method -> method.getName().equals("isStringEmpty"));
    } catch (ClassNotFoundException e) {
      return false;
    }
  }

  /** Throws before a message would fail with a linkage error that names no cure. */
  static void check() {
    if (!FITS) {
      throw new IllegalStateException(
          "TensorFlow's messages cannot run on the protobuf in "
              + Protobuf.class.getClassLoader().getResource("com/google/protobuf/MessageLite.class")
              + ". Add a direct dependency on com.google.protobuf:protobuf-java, of release 3.25.8"
              + " or of the newest release 4.");
    }
  }
}
