package org.tensorflow.op.core;

import org.tensorflow.Operand;
import org.tensorflow.Operation;
import org.tensorflow.Output;
import org.tensorflow.op.RawOp;
import org.tensorflow.types.family.TType;
import savedmodel.gateway.tfjava.LeftOut;

/**
 * Stands for a reference variable of a graph.
 *
 * @param <T> the type of its tensor
 */
@SuppressWarnings("DoNotCallSuggester") // Error Prone's annotation would be a dependency.
public final class Variable<T extends TType> extends RawOp implements Operand<T> {
  /** This is the op's name in a graph. */
  public static final String OP_NAME = "VariableV2";

  /**
   * Wraps a node of an imported graph.
   *
   * @param operation a node whose op is "VariableV2"
   */
  public Variable(Operation operation) {
    super(operation, OP_NAME);
  }

  /** {@return the node's one output} */
  public Output<T> ref() {
    return asOutput();
  }

  @Override
  public Output<T> asOutput() {
    return operation.output(0);
  }

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param container ignored
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  public static Options container(String container) {
    throw LeftOut.refusal("Variable.container");
  }

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param sharedName ignored
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  public static Options sharedName(String sharedName) {
    throw LeftOut.refusal("Variable.sharedName");
  }

  /** Exists so that compiled libraries which mention it link. It has no instance. */
  public static class Options {
    private Options() {}
  }
}
