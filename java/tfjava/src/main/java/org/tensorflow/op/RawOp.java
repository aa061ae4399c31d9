package org.tensorflow.op;

import org.tensorflow.Operation;

/** Wraps a node whose op is of one type. */
public abstract class RawOp implements Op {
  /** This is the node. */
  protected final Operation operation;

  /**
   * Wraps a node.
   *
   * @param operation the node
   * @param requiredType the op that it must have
   * @throws IllegalArgumentException if it has another
   */
  protected RawOp(Operation operation, String requiredType) {
    if (!operation.type().equals(requiredType)) {
      throw new IllegalArgumentException(
          operation + " is not a " + requiredType + ". Use its output(index) instead.");
    }
    this.operation = operation;
  }

  @Override
  public Operation op() {
    return operation;
  }

  @Override
  public final boolean equals(Object other) {
    return other instanceof RawOp that && operation.equals(that.operation);
  }

  @Override
  public final int hashCode() {
    return operation.hashCode();
  }

  @Override
  public final String toString() {
    return operation.toString();
  }
}
