package org.tensorflow;

import com.google.protobuf.InvalidProtocolBufferException;
import org.tensorflow.exceptions.TensorFlowException;
import org.tensorflow.proto.OpList;
import savedmodel.gateway.Gateway;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.tfjava.Classpath;

/** Reaches the process's one TensorFlow, which is that of the gateway's Python environment. */
public final class TensorFlow {
  private TensorFlow() {}

  /** {@return the release of the TensorFlow in the Python environment, such as "2.21.0"} */
  public static String version() {
    Classpath.check();
    try {
      return Gateway.tensorFlowVersion();
    } catch (GatewayException e) {
      throw Failures.translate(e);
    }
  }

  /**
   * Loads an op library, for the life of the process. Libraries of installed Python packages need
   * no such call: loading a model finds them.
   *
   * @param filename the path of a library that was built for this release of TensorFlow
   * @return the ops that it registered
   * @throws UnsatisfiedLinkError if it cannot be loaded
   */
  public static OpList loadLibrary(String filename) {
    Classpath.check();
    try {
      return OpList.parseFrom(savedmodel.gateway.SavedModelBundle.loadLibrary(filename));
    } catch (GatewayException e) {
      throw (UnsatisfiedLinkError) new UnsatisfiedLinkError(e.getMessage()).initCause(e);
    } catch (InvalidProtocolBufferException e) {
      throw new TensorFlowException("The ops of " + filename + " cannot be parsed.", e);
    }
  }
}
