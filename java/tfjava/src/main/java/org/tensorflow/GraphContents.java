package org.tensorflow;

import com.google.protobuf.InvalidProtocolBufferException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.tensorflow.exceptions.TensorFlowException;
import org.tensorflow.proto.GraphDef;
import org.tensorflow.proto.MetaGraphDef;
import org.tensorflow.proto.NodeDef;
import org.tensorflow.proto.SavedModel;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.GraphImport;

/** Holds a graph as it is after some imports. It is immutable, and holds nothing native. */
final class GraphContents {
  static final GraphContents EMPTY =
      new GraphContents(GraphDef.getDefaultInstance(), Map.of(), List.of());

  /** TensorFlow Java marks the initializers of a graph that it builds by this start of a name. */
  private static final String INIT = "Init";

  /** Describes what one import added. */
  record Import(List<String> initializers, boolean hasState) {}

  final GraphDef definition;
  final Map<String, Node> nodes;
  final List<Import> imports;
  private @Nullable Map<String, List<Node>> consumers;

  private GraphContents(GraphDef definition, Map<String, Node> nodes, List<Import> imports) {
    this.definition = definition;
    this.nodes = nodes;
    this.imports = imports;
  }

  /** Returns the graph of a SavedModel, whose initializers are those that its load runs. */
  static GraphContents of(MetaGraphDef loaded) {
    GraphImport imported = EMPTY.imported(loaded, "");
    return EMPTY.with(imported, Set.copyOf(imported.initOps())::contains);
  }

  /** Returns this graph with another's nodes, or throws if TensorFlow refuses them. */
  GraphContents with(GraphDef added, String prefix) {
    String init = (prefix.isEmpty() || prefix.endsWith("/") ? prefix : prefix + "/") + INIT;
    MetaGraphDef wrapped = MetaGraphDef.newBuilder().setGraphDef(added).build();
    return with(imported(wrapped, prefix), name -> name.startsWith(init));
  }

  private GraphImport imported(MetaGraphDef added, String prefix) {
    SavedModel.Builder both = SavedModel.newBuilder();
    if (!imports.isEmpty()) {
      both.addMetaGraphsBuilder().setGraphDef(definition);
    }
    try {
      return GraphImport.of(both.addMetaGraphs(added).build()::writeTo, prefix);
    } catch (GatewayException e) {
      throw Failures.translate(e);
    }
  }

  private GraphContents with(GraphImport imported, Predicate<String> isInitializer) {
    GraphDef whole = parse(imported.graphDef());
    Map<String, NodeDef> outlines = new HashMap<>();
    parse(imported.outline()).getNodeList().forEach(node -> outlines.put(node.getName(), node));
    Map<String, Node> all = new LinkedHashMap<>(nodes);
    List<String> initializers = new ArrayList<>();
    boolean hasState = false;
    for (NodeDef each : whole.getNodeList()) {
      Node old = nodes.get(each.getName());
      if (old != null) {
        // The new definition lets the earlier copy of the weights be collected.
        all.put(old.name(), new Node(each, old.outline(), old.origin()));
        continue;
      }
      NodeDef outline = Objects.requireNonNull(outlines.get(each.getName()));
      Node node = new Node(each, outline.getAttrMap(), imports.size());
      all.put(node.name(), node);
      hasState |= node.hasState();
      if (isInitializer.test(node.name())) {
        initializers.add(node.name());
      }
    }
    Import added = new Import(initializers, hasState);
    return new GraphContents(
        whole, all, Stream.concat(imports.stream(), Stream.of(added)).toList());
  }

  private static GraphDef parse(byte[] serialized) {
    try {
      return GraphDef.parseFrom(serialized);
    } catch (InvalidProtocolBufferException e) {
      throw new TensorFlowException("The GraphDef that TensorFlow wrote cannot be parsed.", e);
    }
  }

  /** Finds a node, or throws with the names that are most likely meant. */
  Node node(String name) {
    Node found = nodes.get(name);
    if (found == null) {
      throw new IllegalArgumentException("The graph has no node \"" + name + "\". " + advice(name));
    }
    return found;
  }

  private String advice(String missing) {
    if (nodes.isEmpty()) {
      return "It is empty: call importGraphDef first.";
    }
    String end = "/" + missing;
    Optional<String> prefixed = nodes.keySet().stream().filter(n -> n.endsWith(end)).findFirst();
    return prefixed.map(name -> "Did you mean \"" + name + "\"? ").orElse("")
        + "Graph.operations() lists its nodes, and `gateway inspect FILE` suggests the inputs and"
        + " outputs of a GraphDef.";
  }

  /** Lists the nodes that take an output of that node, or wait for it. */
  synchronized List<Node> consumersOf(String node) {
    if (consumers == null) {
      consumers = new HashMap<>();
      for (Node each : nodes.values()) {
        Set<String> sources = new LinkedHashSet<>(each.controls());
        each.inputs().forEach(tensor -> sources.add(GraphNames.nodeOf(tensor)));
        for (String source : sources) {
          consumers.computeIfAbsent(source, key -> new ArrayList<>()).add(each);
        }
      }
    }
    return consumers.getOrDefault(node, List.of());
  }
}
