package org.tensorflow;

import org.tensorflow.op.Op;
import org.tensorflow.op.Scope;

/** Owns operations. In the bridge it is always a {@link Graph}. */
public interface ExecutionEnvironment {
  /** Lists the kinds of environment. */
  enum Types {
    /** Operations run in a session. */
    GRAPH,
    /** Operations run as they are made, which the bridge does not offer. */
    EAGER
  }

  /** {@return its kind} */
  Types environmentType();

  /** {@return whether its kind is {@link Types#EAGER}} */
  default boolean isEager() {
    return environmentType() == Types.EAGER;
  }

  /** {@return whether its kind is {@link Types#GRAPH}} */
  default boolean isGraph() {
    return environmentType() == Types.GRAPH;
  }

  /**
   * {@return true, since no type of op is barred}
   *
   * @param opType the name of an op
   */
  default boolean isOpEnabled(String opType) {
    return true;
  }

  /**
   * Checks that a node is one of its own.
   *
   * @param input the node
   * @throws IllegalArgumentException if it is not
   */
  void checkInput(Operation input);

  /**
   * Checks that an op's node is one of its own.
   *
   * @param input the op
   * @throws IllegalArgumentException if it is not
   */
  default void checkInput(Op input) {
    checkInput(input.op());
  }

  /**
   * {@return whether {@link Session#initialize} runs the node}
   *
   * @param op the node
   */
  boolean isInitializer(Operation op);

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param type ignored
   * @param name ignored
   * @param scope ignored
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  OperationBuilder opBuilder(String type, String name, Scope scope);

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  Scope baseScope();

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param function ignored
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  void attachFunction(ConcreteFunction function);
}
