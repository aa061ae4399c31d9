package org.tensorflow.op;

import org.tensorflow.ExecutionEnvironment;
import org.tensorflow.Operation;

/** Stands for one node of a graph. */
public interface Op {
  /** {@return the node} */
  Operation op();

  /** {@return the graph that has the node} */
  default ExecutionEnvironment env() {
    return op().env();
  }
}
