package org.tensorflow.op;

import org.tensorflow.ExecutionEnvironment;
import savedmodel.gateway.tfjava.LeftOut;

/** Exists so that compiled libraries which mention it link. It has no instance, and no ops. */
@SuppressWarnings("DoNotCallSuggester") // Error Prone's annotation would be a dependency.
public final class Ops {
  private Ops() {}

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param env ignored
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  public static Ops create(ExecutionEnvironment env) {
    throw LeftOut.refusal("Ops.create");
  }

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  public static Ops create() {
    throw LeftOut.refusal("Ops.create");
  }
}
