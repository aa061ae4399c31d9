package org.tensorflow;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.tensorflow.exceptions.TFInvalidArgumentException;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.proto.AttrValue;
import org.tensorflow.proto.DataType;
import org.tensorflow.proto.NodeDef;
import org.tensorflow.proto.TensorInfo;
import org.tensorflow.proto.TensorShapeProto;

/**
 * Pairs a node of a graph with what TensorFlow has inferred of it.
 *
 * @param outline the attributes that {@code GraphImport.outline} documents
 * @param origin the number of the import that added it, from 0
 */
record Node(NodeDef definition, Map<String, AttrValue> outline, int origin) {
  private AttrValue.ListValue outputs() {
    return Objects.requireNonNull(outline.get("outputs")).getList();
  }

  String name() {
    return definition.getName();
  }

  int numOutputs() {
    return outputs().getTypeCount();
  }

  void requireOutput(int index) {
    if (index < 0 || index >= numOutputs()) {
      throw new IndexOutOfBoundsException(
          String.format(
              "The node \"%s\" has no output %d. It has %d, numbered from 0.",
              name(), index, numOutputs()));
    }
  }

  DataType type(int index) {
    requireOutput(index);
    return outputs().getType(index);
  }

  Shape shape(int index) {
    requireOutput(index);
    TensorShapeProto shape = outputs().getShape(index);
    return shape.getUnknownRank()
        ? Shape.unknown()
        : Shape.of(shape.getDimList().stream().mapToLong(TensorShapeProto.Dim::getSize).toArray());
  }

  /** Describes an output as a signature does. */
  TensorInfo info(int index) {
    return TensorInfo.newBuilder()
        .setName(name() + ":" + index)
        .setDtype(type(index))
        .setTensorShape(outputs().getShape(index))
        .build();
  }

  /** Says whether it gives a handle to state, such as a variable, a table or a queue. */
  boolean hasState() {
    return outputs().getTypeList().stream()
        .anyMatch(type -> type == DataType.DT_RESOURCE || type.name().endsWith("_REF"));
  }

  /** Counts the tensors in an argument of its op. The side is "input" or "output". */
  int listLength(String side, String argument) {
    AttrValue length = outline.get(side + " " + argument);
    if (length == null) {
      throw new TFInvalidArgumentException(
          String.format(
              "The op %s has no %s \"%s\". It has: %s.",
              definition.getOp(),
              side,
              argument,
              outline.keySet().stream()
                  .filter(key -> key.startsWith(side + " "))
                  .sorted()
                  .toList()));
    }
    return (int) length.getI();
  }

  /** Lists the tensors that it takes, as "node" or "node:index". */
  List<String> inputs() {
    return definition.getInputList().stream().filter(name -> !name.startsWith("^")).toList();
  }

  /** Lists the nodes that it only waits for. */
  List<String> controls() {
    return definition.getInputList().stream()
        .filter(name -> name.startsWith("^"))
        .map(name -> name.substring(1))
        .toList();
  }
}
