package org.tensorflow.op.core;

import org.tensorflow.Operand;
import org.tensorflow.Operation;
import org.tensorflow.Output;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.op.RawOp;
import org.tensorflow.types.family.TType;
import savedmodel.gateway.tfjava.LeftOut;

/**
 * Stands for an input of a graph.
 *
 * @param <T> the type of its tensor
 */
@SuppressWarnings("DoNotCallSuggester") // Error Prone's annotation would be a dependency.
public final class Placeholder<T extends TType> extends RawOp implements Operand<T> {
  /** This is the op's name in a graph. */
  public static final String OP_NAME = "Placeholder";

  /**
   * Wraps a node of an imported graph.
   *
   * @param operation a node whose op is "Placeholder"
   */
  public Placeholder(Operation operation) {
    super(operation, OP_NAME);
  }

  /** {@return the node's one output} */
  public Output<T> output() {
    return asOutput();
  }

  @Override
  public Output<T> asOutput() {
    return operation.output(0);
  }

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param shape ignored
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  public static Options shape(Shape shape) {
    throw LeftOut.refusal("Placeholder.shape");
  }

  /** Exists so that compiled libraries which mention it link. It has no instance. */
  public static class Options {
    private Options() {}
  }
}
