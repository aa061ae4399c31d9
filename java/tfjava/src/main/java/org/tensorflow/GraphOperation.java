package org.tensorflow;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Describes one node of a {@link Graph}, for as long as that is open. Any thread may read it. */
public final class GraphOperation extends AbstractOperation {
  private final Graph graph;
  private final String name;

  GraphOperation(Graph graph, String name) {
    this.graph = graph;
    this.name = name;
  }

  @Override
  Node node() {
    return graph.openContents().node(name);
  }

  @Override
  public String name() {
    return node().name();
  }

  @Override
  public String type() {
    return node().definition().getOp();
  }

  @Override
  public Graph env() {
    graph.requireOpen();
    return graph;
  }

  /** {@return the device that the graph asks for, or an empty string} */
  public String device() {
    return node().definition().getDevice();
  }

  @Override
  public int numOutputs() {
    return node().numOutputs();
  }

  @Override
  public int outputListLength(String name) {
    return node().listLength("output", name);
  }

  @Override
  public int inputListLength(String name) {
    return node().listLength("input", name);
  }

  /** {@return the number of tensors that it takes, which does not count control inputs} */
  public int numInputs() {
    return node().inputs().size();
  }

  /**
   * {@return one of the tensors that it takes}
   *
   * @param idx which input, from 0
   * @throws IndexOutOfBoundsException if there is no such input
   */
  public Output<?> input(int idx) {
    List<String> inputs = node().inputs();
    return graph.outputOrThrow(inputs.get(Objects.checkIndex(idx, inputs.size())));
  }

  /**
   * {@return a new array of some consecutive inputs}
   *
   * @param idx the index of the first
   * @param length how many
   */
  public Output<?>[] inputList(int idx, int length) {
    return IntStream.range(idx, idx + length).mapToObj(this::input).toArray(Output<?>[]::new);
  }

  /** {@return a new list of the tensors that it takes} */
  public List<Operand<?>> inputs() {
    return new ArrayList<>(node().inputs().stream().map(graph::outputOrThrow).toList());
  }

  /** {@return the number of nodes that it only waits for} */
  public int numControlInputs() {
    return controlInputs().size();
  }

  /** {@return a new set of the nodes that it only waits for} */
  public Set<GraphOperation> controlInputs() {
    return setOf(node().controls().stream());
  }

  /** {@return how often any of its outputs is an input} */
  public int numConsumers() {
    return IntStream.range(0, numOutputs()).map(this::numConsumers).sum();
  }

  /**
   * {@return how often one of its outputs is an input}
   *
   * @param index which output, from 0
   */
  public int numConsumers(int index) {
    return (int) takers(index).count();
  }

  /** {@return a new set of the nodes that take any of its outputs} */
  public Set<GraphOperation> consumers() {
    return setOf(IntStream.range(0, numOutputs()).boxed().flatMap(this::takers));
  }

  /**
   * {@return a new set of the nodes that take one of its outputs}
   *
   * @param index which output, from 0
   */
  public Set<GraphOperation> consumers(int index) {
    return setOf(takers(index));
  }

  /** {@return the number of nodes that only wait for it} */
  public int numControlConsumers() {
    return controlConsumers().size();
  }

  /** {@return a new set of the nodes that only wait for it} */
  public Set<GraphOperation> controlConsumers() {
    return setOf(following().filter(node -> node.controls().contains(name)).map(Node::name));
  }

  private Stream<Node> following() {
    return graph.openContents().consumersOf(name).stream();
  }

  /** Names a node once for each of its inputs that is this output. */
  private Stream<String> takers(int index) {
    String tensor = index == 0 ? name : name + ":" + index; // as TensorFlow writes it
    return following()
        .flatMap(node -> node.inputs().stream().filter(tensor::equals).map(input -> node.name()));
  }

  private Set<GraphOperation> setOf(Stream<String> names) {
    return names.map(graph::operationOrThrow).collect(Collectors.toCollection(LinkedHashSet::new));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof GraphOperation that && graph == that.graph && name.equals(that.name);
  }

  @Override
  public int hashCode() {
    return name.hashCode();
  }
}
