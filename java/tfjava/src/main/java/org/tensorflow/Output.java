package org.tensorflow;

import org.tensorflow.ndarray.Shape;
import org.tensorflow.proto.DataType;
import org.tensorflow.types.family.TType;

/**
 * Names one output of a node. It can be read only while its graph is open.
 *
 * @param <T> the tensor's type
 */
public final class Output<T extends TType> implements Operand<T> {
  private final AbstractOperation operation;
  private final int index;

  Output(AbstractOperation operation, int index) {
    this.operation = operation;
    this.index = index;
  }

  Node node() {
    return operation.node();
  }

  /** {@return its place among its node's outputs, from 0} */
  public int index() {
    return index;
  }

  /** {@return "node:index"} */
  public String name() {
    return operation.name() + ":" + index;
  }

  /** {@return the type of its elements, which for a reference variable ends in "_REF"} */
  public DataType dataType() {
    return operation.node().type(index);
  }

  @Override
  public Shape shape() {
    return operation.node().shape(index);
  }

  @Override
  @SuppressWarnings("unchecked")
  public Class<T> type() {
    return (Class<T>) ElementType.of(dataType()).face;
  }

  /**
   * {@return this output, with its type checked}
   *
   * @param <U> the tensor's type
   * @param type the interface that it must have
   * @throws IllegalArgumentException if it has another
   */
  @SuppressWarnings("unchecked")
  public <U extends TType> Output<U> expect(Class<U> type) {
    if (!type.equals(type())) {
      throw new IllegalArgumentException(
          String.format(
              "\"%s\" is a %s, not a %s.", name(), type().getSimpleName(), type.getSimpleName()));
    }
    return (Output<U>) this;
  }

  @Override
  public T asTensor() {
    throw new IllegalStateException(
        "\"" + name() + "\" has a value only in a run. Fetch it with Session.runner().");
  }

  /** {@return false, as in TensorFlow Java for any output of a graph} */
  public boolean isClosed() {
    return false;
  }

  @Override
  public Operation op() {
    return operation;
  }

  @Override
  public Output<T> asOutput() {
    return this;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Output<?> that
        && index == that.index
        && operation.equals(that.operation);
  }

  @Override
  public int hashCode() {
    return 31 * operation.hashCode() + index;
  }

  @Override
  public String toString() {
    return String.format(
        "<%s '%s' shape=%s dtype=%s>", operation.type(), name(), shape(), dataType());
  }
}
