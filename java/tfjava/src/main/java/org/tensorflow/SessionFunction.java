package org.tensorflow;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import savedmodel.gateway.tfjava.LeftOut;

/**
 * Calls one signature in a session. Any number of threads may call it at once.
 *
 * <p>It is not a reference to the model, so it works only while the session is open.
 */
public class SessionFunction implements TensorFunction {
  private final Signature signature;
  private final Session session;
  private final List<String> outputKeys;

  /**
   * Pairs a signature with a session. Its names are checked at each call, and not here.
   *
   * @param signature the keys of the inputs and outputs, with their names in the graph
   * @param session a session whose graph has those names
   */
  public SessionFunction(Signature signature, Session session) {
    this.signature = signature;
    this.session = session;
    this.outputKeys = List.copyOf(signature.outputNames());
  }

  /**
   * {@return the same pairing that the constructor makes}
   *
   * @param signature the keys of the inputs and outputs, with their names in the graph
   * @param session a session whose graph has those names
   */
  public static SessionFunction create(Signature signature, Session session) {
    return new SessionFunction(signature, session);
  }

  @Override
  public Signature signature() {
    return signature;
  }

  /** {@return the session that runs the calls} Closing it closes the reference to the model. */
  public Session session() {
    return session;
  }

  /**
   * {@return a function that calls the same signature in another session} This one is unchanged.
   *
   * @param session a session whose graph has the signature's names
   */
  public SessionFunction withNewSession(Session session) {
    return new SessionFunction(signature, session);
  }

  /**
   * Throws {@link UnsupportedOperationException}.
   *
   * @param exportDir ignored
   * @throws IOException never
   * @deprecated It exists only so that compiled libraries link.
   */
  @Deprecated
  @SuppressWarnings("DoNotCallSuggester")
  public void save(String exportDir) throws IOException {
    throw LeftOut.refusal("SessionFunction.save");
  }

  @Override
  public Result call(Map<String, Tensor> arguments) {
    Session.Runner runner = session.runner();
    signature
        .getInputs()
        .forEach((key, input) -> runner.feed(graphName(key, input), argument(arguments, key)));
    signature.getOutputs().forEach((key, output) -> runner.fetch(graphName(key, output)));
    return runner.runAs(outputKeys, false);
  }

  private Tensor argument(Map<String, Tensor> arguments, String key) {
    Tensor argument = arguments.get(key);
    if (argument == null) {
      throw new IllegalArgumentException(
          String.format(
              "Input \"%s\" of signature \"%s\" is missing. The inputs are: %s.",
              key, signature.key(), String.join(", ", signature.inputNames())));
    }
    return argument;
  }

  private String graphName(String key, Signature.TensorDescription tensor) {
    if (tensor.name.isEmpty()) {
      throw new IllegalArgumentException(
          String.format(
              "\"%s\" of signature \"%s\" is ragged or sparse, so it is not one Tensor. Feed or "
                  + "fetch its parts through session().runner(). %s",
              key, signature.key(), session.listing()));
    }
    return tensor.name;
  }
}
