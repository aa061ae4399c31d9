/** Runs TensorFlow SavedModels on the TensorFlow of a Python environment. */
module savedmodel.gateway {
  requires static jdk.jfr;
  requires static org.jspecify;

  exports savedmodel.gateway;

  // gateway.jvm.export, in Python, reaches SavedModelBundle.adopt by reflection.
  opens savedmodel.gateway;
}
