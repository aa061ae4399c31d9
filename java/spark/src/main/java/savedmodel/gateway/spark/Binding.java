package savedmodel.gateway.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.spark.sql.types.StructType;
import savedmodel.gateway.Signature;
import savedmodel.gateway.TensorSpec;

/**
 * Matches a signature's inputs and outputs with the columns of a DataFrame.
 *
 * <p>The driver makes it, and so finds every mismatch that the types show. It is then sent with
 * each task, and never changes.
 *
 * @param schema the DataFrame's columns, and then the outputs
 */
record Binding(
    String signature,
    List<InputColumn> inputs,
    List<OutputColumn> outputs,
    Nulls nulls,
    StructType schema)
    implements Serializable {

  /** Says what becomes of a row that has a null input. */
  enum Nulls {
    ERROR,
    SKIP,
    KEEP;

    static Nulls of(String handleInvalid) {
      return valueOf(handleInvalid.toUpperCase(Locale.ROOT));
    }
  }

  static Binding of(
      Signature signature,
      StructType given,
      Map<String, String> inputMapping,
      Map<String, String> outputMapping,
      Nulls nulls) {
    checkNames(signature, "input", signature.inputs(), inputMapping);
    checkNames(signature, "output", signature.outputs(), outputMapping);

    List<InputColumn> inputs = new ArrayList<>();
    for (TensorSpec input : signature.inputs().values()) {
      if (!input.optional() || inputMapping.containsKey(input.name())) {
        int index = indexOf(given, input, inputMapping.getOrDefault(input.name(), input.name()));
        inputs.add(InputColumn.of(input, given.fields()[index], index));
      }
    }
    if (inputs.isEmpty()) {
      throw Failures.invalid(
          "Signature \"%s\" needs no input, so it has no answer for each row. Choose another with"
              + " setSignature, or feed an optional input with setInputCol.",
          signature.key());
    }

    Map<String, String> wanted = new LinkedHashMap<>(outputMapping);
    if (wanted.isEmpty()) {
      signature.outputs().keySet().forEach(name -> wanted.put(name, name));
    }
    boolean singly = inputs.stream().anyMatch(InputColumn::singly);
    List<OutputColumn> outputs = new ArrayList<>();
    StructType schema = given;
    for (Map.Entry<String, String> entry : wanted.entrySet()) {
      TensorSpec spec = Objects.requireNonNull(signature.outputs().get(entry.getKey()));
      OutputColumn output = OutputColumn.of(spec, singly);
      outputs.add(output);
      schema = schema.add(entry.getValue(), output.type(), nulls == Nulls.KEEP);
    }
    return new Binding(signature.key(), inputs, outputs, nulls, schema);
  }

  /** Refuses an output whose column has the name of another. A SQL function adds no column. */
  Binding withNewColumns() {
    String[] names = schema.fieldNames();
    int first = names.length - outputs.size();
    for (int i = first; i < names.length; i++) {
      if (Arrays.stream(names, 0, i).anyMatch(names[i]::equalsIgnoreCase)) {
        throw Failures.invalid(
            "Output \"%s\" cannot become column \"%s\", which exists. Give it another name with"
                + " setOutputCol.",
            outputs.get(i - first).output(), names[i]);
      }
    }
    return this;
  }

  private static void checkNames(
      Signature signature,
      String side,
      Map<String, TensorSpec> specs,
      Map<String, String> mapping) {
    for (String name : mapping.keySet()) {
      if (!specs.containsKey(name)) {
        throw Failures.invalid(
            "Signature \"%s\" has no %s \"%s\". Its %ss are: %s.",
            signature.key(), side, name, side, String.join(", ", specs.keySet()));
      }
    }
  }

  /** Finds the column of exactly that name, or else the one that differs from it only in case. */
  private static int indexOf(StructType schema, TensorSpec input, String column) {
    String[] names = schema.fieldNames();
    for (Predicate<String> matches :
        List.<Predicate<String>>of(column::equals, column::equalsIgnoreCase)) {
      int[] found = IntStream.range(0, names.length).filter(i -> matches.test(names[i])).toArray();
      if (found.length == 1) {
        return found[0];
      }
      if (found.length > 1) {
        throw Failures.invalid(
            "Input \"%s\" reads column \"%s\", but %d columns have that name. Rename the others.",
            input.name(), column, found.length);
      }
    }
    throw Failures.invalid(
        "Input \"%s\" reads column \"%s\", which does not exist. Give setInputCol one of: %s.",
        input.name(), column, String.join(", ", names));
  }
}
