package org.tensorflow;

import java.util.Map;
import java.util.function.Function;
import org.tensorflow.op.Ops;
import savedmodel.gateway.tfjava.LeftOut;

/** Exists so that compiled libraries which mention it link. It has no instance. */
@SuppressWarnings("DoNotCallSuggester") // Error Prone's annotation would be a dependency.
public final class ConcreteFunction implements AutoCloseable, TensorFunction {
  private ConcreteFunction() {}

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param builder ignored
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  public static ConcreteFunction create(Function<Ops, Signature> builder) {
    throw LeftOut.refusal("ConcreteFunction.create");
  }

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param signature ignored
   * @param graph ignored
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  public static ConcreteFunction create(Signature signature, Graph graph) {
    throw LeftOut.refusal("ConcreteFunction.create");
  }

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param signature ignored
   * @param session ignored
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  public static ConcreteFunction create(Signature signature, Session session) {
    throw LeftOut.refusal("ConcreteFunction.create");
  }

  @Override
  public Signature signature() {
    throw LeftOut.refusal("ConcreteFunction.signature");
  }

  @Override
  public Result call(Map<String, Tensor> arguments) {
    throw LeftOut.refusal("ConcreteFunction.call");
  }

  @Override
  public void close() {}
}
