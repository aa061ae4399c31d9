package org.tensorflow;

import org.tensorflow.types.family.TType;

/** Describes one node of a graph. */
public interface Operation {
  /** {@return its name in the graph, such as "dense/MatMul"} */
  String name();

  /** {@return the name of its op, such as "MatMul"} */
  String type();

  /** {@return the graph that has it} */
  ExecutionEnvironment env();

  /** {@return the number of tensors that it gives} */
  int numOutputs();

  /**
   * {@return one of its outputs}
   *
   * @param <T> the type that the caller expects, which is not checked
   * @param idx which output, from 0
   * @throws IndexOutOfBoundsException if there is no such output
   */
  <T extends TType> Output<T> output(int idx);

  /**
   * {@return a new array of some consecutive outputs}
   *
   * @param idx the index of the first
   * @param length how many
   */
  Output<?>[] outputList(int idx, int length);

  /**
   * {@return the number of tensors in one output of its op}
   *
   * @param name that output's name in the op's definition
   * @throws IllegalArgumentException if the op has no such output
   */
  int outputListLength(String name);

  /**
   * {@return the number of tensors in one input of its op}
   *
   * @param name that input's name in the op's definition
   * @throws IllegalArgumentException if the op has no such input
   */
  int inputListLength(String name);
}
