"""Writes the table as a Java program that uses the public API as a user would."""

import math
from dataclasses import replace

import numpy as np

import gateway
from table.spec import Both, Call, Close, File, python_value

_PROGRAM = """
import java.math.*;
import java.time.Duration;
import java.util.*;
import java.util.function.*;
import savedmodel.gateway.*;

public final class Table {
  private static final List<Supplier<SavedModelBundle>> LOADS = new ArrayList<>();
  private static final List<List<Function<SavedModelBundle, Result>>> STEPS = new ArrayList<>();

  private Table() {}

  static {
CASES
  }

  public static String loadFailure(int index) {
    return Outcomes.attempt(() -> { LOADS.get(index).get().close(); return null; });
  }

  public static String step(int index, int step, SavedModelBundle model) {
    return Outcomes.attempt(() -> STEPS.get(index).get(step).apply(model));
  }

  public static void main(String[] arguments) {
    for (int index = 0; index < LOADS.size(); index++) {
      List<String> outcomes = new ArrayList<>();
      try (SavedModelBundle model = LOADS.get(index).get()) {
        for (int step = 0; step < STEPS.get(index).size(); step++) {
          outcomes.add(step(index, step, model));
        }
      } catch (GatewayException e) {
        outcomes.add(Outcomes.attempt(() -> { throw e; }));
      }
      System.out.println(outcomes);
    }
    System.out.println(Gateway.stats().handles());
  }
}
"""


def _string(text):
    units = np.frombuffer(str(text).encode("utf-16-le", "surrogatepass"), np.uint16).tolist()
    return (
        '"' + "".join(f"\\{unit:03o}" if unit < 128 else f"\\u{unit:04x}" for unit in units) + '"'
    )


def _strings(texts):
    return ", ".join(map(_string, texts))


def _longs(numbers):
    return "new long[] {" + ", ".join(f"{number}L" for number in numbers) + "}"


def _double(number):
    if math.isfinite(number):
        return repr(number)
    return "Double.NaN" if math.isnan(number) else "-" * (number < 0) + "Double.POSITIVE_INFINITY"


def _tensor(array):
    if array.ndim == 0:
        return f"Tensor.scalar({expression(array.item())})"
    if array.dtype.kind == "O":
        items = (item if isinstance(item, bytes) else item.encode() for item in array.flat)
        listed = ", ".join(map(expression, items))
        return f"Tensor.of(new byte[][] {{{listed}}}, {_longs(array.shape)})"
    dtype = f"DataType.{array.dtype.name.upper()}"
    return f'Literals.tensor({dtype}, "{array.tobytes().hex()}", {_longs(array.shape)})'


def expression(value):
    match value:
        case Both():
            return value.java
        case File():
            return expression(python_value(value))
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case int():
            return f"{value}L" if -(2**63) <= value < 2**63 else f'new BigInteger("{value}")'
        case float():
            return _double(value)
        case complex():
            return f"new Complex({_double(value.real)}, {_double(value.imag)})"
        case str():
            return _string(value)
        case bytes():
            return f'Literals.hex("{value.hex()}")'
        case list():
            return f"Literals.list(new Object[] {{{', '.join(map(expression, value))}}})"
        case dict():
            pairs = (f"{_string(name)}, {expression(item)}" for name, item in value.items())
            return f"Literals.map({', '.join(pairs)})"
        case gateway.Ragged():
            splits = (_longs(level.tolist()) for level in value.nested_row_splits)
            return f"RaggedTensor.of({_tensor(value.flat_values)}, {', '.join(splits)})"
        case gateway.Sparse():
            parts = map(_tensor, (value.indices, value.values))
            return f"SparseTensor.of({', '.join(parts)}, {_longs(value.shape)})"
    return _tensor(value)


def _step(step):
    if isinstance(step, Close):
        return "model -> { model.close(); return null; }"
    if isinstance(step, Call) and step.on_copy:
        return f"original -> Copies.call(original, {_step(replace(step, on_copy=False))})"
    if isinstance(step, Call):
        target = f".function({_string(step.signature)})" if step.signature else ""
        if step.timeout is not None:
            target += f".withTimeout(Duration.ofMillis({round(step.timeout * 1000)}))"
        return f"model -> model{target}.call({expression(step.inputs)})"
    calls = [f".feed({_string(name)}, {expression(value)})" for name, value in step.feeds.items()]
    calls += [f".fetch({_string(name)})" for name in step.fetches]
    calls += [f".addTarget({_string(name)})" for name in step.targets]
    return f"model -> model.session().runner(){''.join(calls)}.run()"


def program(cases):
    lines = []
    for case in cases:
        loader = f"SavedModelBundle.loader({_string(case.path)}).withTags({_strings(case.tags)})"
        lines.append(f"LOADS.add(() -> {loader}.withLibraries({_strings(case.libraries)}).load());")
        lines.append(f"STEPS.add(List.of({', '.join(map(_step, case.steps))}));")
    return _PROGRAM.replace("CASES", "\n".join(lines))
