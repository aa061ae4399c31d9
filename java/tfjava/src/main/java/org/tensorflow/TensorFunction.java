package org.tensorflow;

import java.util.Map;
import java.util.Set;

/** Computes tensors from tensors, both named by a signature. */
public interface TensorFunction {
  /** {@return the keys, types and shapes of what a call takes and gives} */
  Signature signature();

  /**
   * Runs the function, and waits for all of its outputs.
   *
   * @param arguments a tensor for each input key; any others are ignored
   * @return the outputs, sorted by key
   * @throws IllegalArgumentException if an input is missing, or an input or output is ragged or
   *     sparse
   */
  Result call(Map<String, Tensor> arguments);

  /**
   * Calls a function that has one input and one output, without naming them.
   *
   * @param tensor the value of the only input
   * @return the only output
   * @throws IllegalArgumentException if the signature has more or fewer of either
   */
  default Tensor call(Tensor tensor) {
    Set<String> inputs = signature().inputNames();
    Set<String> outputs = signature().outputNames();
    if (inputs.size() != 1 || outputs.size() != 1) {
      throw new IllegalArgumentException(
          String.format(
              "call(Tensor) needs one input and one output, but signature \"%s\" takes %s and "
                  + "gives %s. Call it with a Map.",
              signature().key(), inputs, outputs));
    }
    return call(Map.of(inputs.iterator().next(), tensor)).get(0);
  }
}
