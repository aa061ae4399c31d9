/**
 * Offers TensorFlow Java's inference API on savedmodel-gateway. It has the name of that library's
 * module, so that {@code requires tensorflow} still works.
 */
@SuppressWarnings("requires-automatic")
module tensorflow {
  requires transitive org.tensorflow.ndarray;
  requires transitive tensorflow.nativelib;
  requires savedmodel.gateway;
  requires static jdk.compiler;
  // It is not transitive, or users would need JSpecify to compile. So each public member that is
  // @Nullable suppresses the "exports" warning.
  requires static org.jspecify;

  exports org.tensorflow;
  exports org.tensorflow.op;
  exports org.tensorflow.op.core;
  exports org.tensorflow.types;
  exports org.tensorflow.types.family;
}
