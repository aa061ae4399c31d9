package org.tensorflow.op.core;

import org.tensorflow.Operand;
import org.tensorflow.Operation;
import org.tensorflow.Output;
import org.tensorflow.op.RawOp;
import org.tensorflow.types.family.TType;

/**
 * Exists so that compiled libraries which mention it link. It has no instance.
 *
 * @param <T> the type of its tensor
 */
public final class Constant<T extends TType> extends RawOp implements Operand<T> {
  /** This is the op's name in a graph. */
  public static final String OP_NAME = "Const";

  Constant(Operation operation) {
    super(operation, OP_NAME);
  }

  @Override
  public Output<T> asOutput() {
    return operation.output(0);
  }
}
