package org.tensorflow;

import java.util.Map;
import java.util.Optional;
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
  /**
   * Describes one output of a node. Its name is "node:index" wherever the graph has that, since the
   * core may read a bare name as a signature's key, which TensorFlow Java never does.
   */
  record Endpoint(String name, DataType type) {}

  private final savedmodel.gateway.SavedModelBundle model;
  private final Map<String, Endpoint> endpoints = new ConcurrentHashMap<>();

  GraphNames(savedmodel.gateway.SavedModelBundle model) {
    this.model = model;
  }

  /** Joins a node's name and an index, and throws if the name has an index already. */
  static String join(String node, int index) {
    if (node.contains(":")) {
      throw new IllegalArgumentException(
          "The graph has no node \"" + node + "\". Give the node's name without an index.");
    }
    return node + ":" + index;
  }

  /** Finds the tensor "node" or "node:index", and throws if the graph lacks it. */
  Endpoint endpoint(String tensor) {
    Endpoint found = endpoints.get(tensor);
    if (found == null) {
      String name = join(nodeOf(tensor), indexOf(tensor));
      // A key that is both an input and an output resolves too, and programs may rely on that.
      found = probe(name).or(() -> probe(tensor)).orElse(null);
      if (found == null) {
        throw new IndexOutOfBoundsException(
            "The node \"" + target(tensor) + "\" has no output \"" + name + "\". " + listing());
      }
      endpoints.put(tensor, found);
    }
    return found;
  }

  private Optional<Endpoint> probe(String name) {
    // The probe never runs, so the value that it feeds does not matter.
    savedmodel.gateway.Session.Runner probe = model.session().runner().feed(name, 0).fetch(name);
    return resolves(probe)
        ? Optional.of(new Endpoint(name, probe.resolve().get(0)))
        : Optional.empty();
  }

  /**
   * Returns the node of "node" or "node:index", whatever the index, and throws if there is none.
   */
  String target(String name) {
    indexOf(name);
    String node = nodeOf(name);
    if (node.contains(":") || !resolves(model.session().runner().addTarget(node))) {
      throw noNode(node);
    }
    return node;
  }

  static String nodeOf(String name) {
    int colon = name.lastIndexOf(':');
    return colon < 0 ? name : name.substring(0, colon);
  }

  static int indexOf(String name) {
    int colon = name.lastIndexOf(':');
    try {
      return colon < 0 ? 0 : Integer.parseInt(name.substring(colon + 1));
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException(
          "\"" + name + "\" has no index after its colon. Give \"node\" or \"node:0\".", e);
    }
  }

  private IllegalArgumentException noNode(String node) {
    return new IllegalArgumentException("The graph has no node \"" + node + "\". " + listing());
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
