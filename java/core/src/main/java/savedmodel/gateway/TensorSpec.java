package savedmodel.gateway;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Wire;

/**
 * Describes one input or output of a signature. It is immutable, and equal to another if all that
 * its methods return is, the names in the graph included.
 */
public final class TensorSpec {
  /** Says which class of tensor it is. */
  public enum Kind {
    /** It is a plain {@link Tensor}. */
    DENSE,
    /** It is a {@link RaggedTensor}. */
    RAGGED,
    /** It is a {@link SparseTensor}. */
    SPARSE;

    private static final Kind[] ALL = values();

    /** Finds a kind by the number that the core gives it. */
    static Kind of(long number) {
      return ALL[(int) number];
    }
  }

  private final String name;
  private final Kind kind;
  private final DataType dataType;
  private final long @Nullable [] shape;
  private final List<String> tensors;
  private final boolean optional;

  /** Reads what {@code _port} in {@code gateway/_java/describe.py} wrote. */
  TensorSpec(Wire port) {
    name = port.get("name").text();
    kind = Kind.of(port.get("kind").number());
    dataType = DataType.of(port.get("dtype").number());
    shape = port.has("shape") ? port.get("shape").numbers() : null;
    tensors = port.get("tensors").texts();
    optional = port.get("optional").flag();
  }

  /** {@return the name that a call gives it under, or a result has it under} */
  public String name() {
    return name;
  }

  /** {@return whether it is dense, ragged or sparse} */
  public Kind kind() {
    return kind;
  }

  /** {@return the type of its elements} A quantized type is given as the integer that holds it. */
  public DataType dataType() {
    return dataType;
  }

  /**
   * {@return a copy of its sizes, with -1 for an unknown one, or nothing if the rank is unknown}
   */
  public Optional<long[]> shape() {
    return Optional.ofNullable(shape).map(long[]::clone);
  }

  /**
   * {@return the graph's names for it} A ragged one has values and then row splits, and a sparse
   * one has indices, values and the dense shape.
   */
  public List<String> tensors() {
    return tensors;
  }

  /** {@return whether it has a default, and so may be left out} */
  public boolean optional() {
    return optional;
  }

  static String shapeText(long[] shape) {
    StringJoiner text = new StringJoiner(", ", "[", "]");
    for (long size : shape) {
      text.add(size < 0 ? "?" : Long.toString(size));
    }
    return text.toString();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof TensorSpec that
        && name.equals(that.name)
        && kind == that.kind
        && dataType == that.dataType
        && Arrays.equals(shape, that.shape)
        && tensors.equals(that.tensors)
        && optional == that.optional;
  }

  @Override
  public int hashCode() {
    return Objects.hash(name, kind, dataType, Arrays.hashCode(shape), tensors, optional);
  }

  @Override
  public String toString() {
    return describe(kind, dataType, shape, optional);
  }

  static String describe(Kind kind, DataType dataType, long @Nullable [] shape, boolean optional) {
    return (kind == Kind.DENSE ? "" : kind.name().toLowerCase(Locale.ROOT) + " ")
        + dataType.label()
        + " "
        + (shape == null ? "of any shape" : shapeText(shape))
        + (optional ? ", optional" : "");
  }
}
