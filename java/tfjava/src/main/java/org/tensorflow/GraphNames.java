package org.tensorflow;

import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import savedmodel.gateway.DataType;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.TensorSpec;

/**
 * Checks single names of a graph with the core. TensorFlow Java refuses a wrong name as soon as it
 * is given, and with other exceptions than those of a run.
 *
 * <p>Any thread may call it. It relies on its session's hold on the model, and has none of its own.
 */
final class GraphNames {
  private final savedmodel.gateway.SavedModelBundle model;
  private final Map<String, DataType> types = new ConcurrentHashMap<>();

  GraphNames(savedmodel.gateway.SavedModelBundle model) {
    this.model = model;
  }

  /** Returns the type of the tensor "node" or "node:index", and throws if the graph lacks it. */
  DataType typeOf(String tensor) {
    DataType type = types.get(tensor);
    if (type == null) {
      // The probe never runs, so the value that it feeds does not matter.
      savedmodel.gateway.Session.Runner probe =
          model.session().runner().feed(tensor, 0).fetch(tensor);
      if (!resolves(probe)) {
        String node = tensor.replaceFirst(":\\d+$", "");
        requireNode(node);
        throw new IndexOutOfBoundsException(
            "The node \"" + node + "\" has no output \"" + tensor + "\". " + listing());
      }
      type = probe.resolve().get(0);
      types.put(tensor, type);
    }
    return type;
  }

  void requireNode(String node) {
    if (!resolves(model.session().runner().addTarget(node))) {
      throw new IllegalArgumentException("The graph has no node \"" + node + "\". " + listing());
    }
  }

  private static boolean resolves(savedmodel.gateway.Session.Runner probe) {
    try {
      probe.resolve();
      return true;
    } catch (GatewayException e) {
      if (e.code() == StatusCode.NOT_FOUND) {
        return false;
      }
      throw Failures.translate(e);
    }
  }

  /** Lists the graph names behind each signature, as the end of an error message. */
  String listing() {
    StringJoiner text = new StringJoiner("\n  ", "The signatures use these tensors:\n  ", "");
    for (savedmodel.gateway.Signature signature : model.signatures()) {
      text.add(
          signature.key()
              + ": "
              + listing(signature.inputs())
              + " -> "
              + listing(signature.outputs()));
    }
    return text.setEmptyValue("Its nodes are listed in metaGraphDef().getGraphDef().").toString();
  }

  private static String listing(Map<String, TensorSpec> specs) {
    StringJoiner text = new StringJoiner(", ", "(", ")");
    specs.forEach((key, spec) -> text.add(key + " = " + String.join(" + ", spec.tensors())));
    return text.toString();
  }
}
