package org.tensorflow;

import org.tensorflow.op.Scope;
import savedmodel.gateway.tfjava.LeftOut;

/** Exists so that compiled libraries which mention it link. It has no instance. */
@SuppressWarnings("DoNotCallSuggester") // Error Prone's annotation would be a dependency.
public final class EagerSession implements ExecutionEnvironment, AutoCloseable {
  private EagerSession() {}

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  public static EagerSession create() {
    throw LeftOut.refusal("EagerSession.create");
  }

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  public static EagerSession getDefault() {
    throw LeftOut.refusal("EagerSession.getDefault");
  }

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @return nothing
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  public static Options options() {
    throw LeftOut.refusal("EagerSession.options");
  }

  @Override
  public Types environmentType() {
    return Types.EAGER;
  }

  @Override
  public void checkInput(Operation input) {
    throw LeftOut.refusal("EagerSession.checkInput");
  }

  @Override
  public boolean isInitializer(Operation op) {
    return false;
  }

  /**
   * {@inheritDoc}
   *
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  @Override
  public OperationBuilder opBuilder(String type, String name, Scope scope) {
    throw LeftOut.refusal("EagerSession.opBuilder");
  }

  /**
   * {@inheritDoc}
   *
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  @Override
  public Scope baseScope() {
    throw LeftOut.refusal("EagerSession.baseScope");
  }

  /**
   * {@inheritDoc}
   *
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  @Override
  public void attachFunction(ConcreteFunction function) {
    throw LeftOut.refusal("EagerSession.attachFunction");
  }

  @Override
  public void close() {}

  /** Exists so that compiled libraries which mention it link. It has no instance. */
  public static class Options {
    private Options() {}
  }
}
