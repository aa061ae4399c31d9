"""The kinds of value that go in and come out."""

import math

import ml_dtypes
import numpy as np

import gateway
from gateway import Ragged, Sparse
from table.spec import Both, Call, Case

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
STRINGS = ["", "a\0b", "trailing\0", "😀 é 模型", "x" * 300, "\ufffd"]


def _extremes(name):
    if name in INTEGERS:
        return np.array([[np.iinfo(name).min, 0], [1, np.iinfo(name).max]], name)
    limits = ml_dtypes.finfo(name)
    values = [limits.min, limits.smallest_subnormal, -0.0, limits.max, math.inf, math.nan]
    return np.array(values, name).reshape(2, 1, 3)


def _echo(dtype, value, **options):
    return Call({"x": value}, dtype, **options)


def _example(python, java):
    return Call({"examples": Both([gateway.example(python)], f"List.of(Example.of({java}))")},
                want={"age": [python.get("age", -1)],
                      "scores": [[float(score) for score in python.get("scores", [])]],
                      "tags": [python.get("tags", [])]})  # fmt: skip


_SPARSE = Sparse([[0, 1], [2, 3]], [1.5, -2.0], [3, 4])
_ROUNDED = [0.1, -1e-7, 6.1e-5, 2049.0, 2051.0, 257.0, 65519.0, math.inf, math.nan]

# fmt: off
_COMPOSITE_CALLS = [
    Call({"x": [[1, 2], [3]]}, "row_sums", want={"y": [3, 3]}),
    Call({"x": Both([[1, 2], [], [3]], "new int[][] {{1, 2}, {}, {3}}")}, "row_sums"),
    Call({"x": np.array([[1, 2], [3, 4]])}, "row_sums"),
    Call({"x": Ragged([1, 2, 3], [[0, 2, 3]])}, "row_sums"),
    Call({"x": []}, "row_sums", want={"y": []}),
    Call({"x": [[], []]}, "row_sums", want={"y": [0, 0]}),
    Call({"x": [1, 2, 3], "x_1": [0, 1, 3]}, "row_sums"),
    Call({"x": [[["a", "b"], []], [], [["😀"]]]}, "ragged_text"),
    Call({"x": [[], []]}, "ragged_text", want={"y": [[], []]}),
    Call({"x": [[0.5], [1, 2]]}, "ragged_int32_splits"),
    Call({"x": [[[1, 2]], [], [[3, 4], [5, 6]]]}, "ragged_pairs"),
    Call({"x": Both([np.array([[1, 2]]), np.array([[3, 4], [5, 6]])],
                    "new long[][][] {{{1, 2}}, {{3, 4}, {5, 6}}}")},
         "ragged_pairs", want={"y": [[[1, 2]], [[3, 4], [5, 6]]]}),
    Call({"x": [[[[1], []], []], [[[2, 3]]]]}, "ragged_deep"),
    Call({"x": _SPARSE}, "sparse"),
    Call({"x": Sparse([], np.zeros(0, np.float32), [2, 4])}, "sparse"),
    Call({"x": Sparse([[1, 0]], ["a\0"], [2, 2])}, "sparse_text"),
    Call({"rows": [[1], [2, 3]], "scale": 2, "mask": _SPARSE}, "mixed", want={"y": 11.5}),
]

CASES = [
    *[Case(f"the extremes of {name}", "basic/echo",
           _echo(name, _extremes(name)), _echo(name, 1), _echo(name, np.zeros((2, 0, 3), name)))
      for name in INTEGERS + FLOATS],
    *[Case(name, "basic/echo",
           _echo(name, np.array([[1 + 2j], [-0.5j]], name)), _echo(name, [1.5 - 1j, 2]), _echo(name, 3.0))
      for name in ("complex64", "complex128")],
    Case("booleans", "basic/echo",
         _echo("bool", np.array([[True], [False]])), _echo("bool", [True, False]), _echo("bool", True)),
    Case("strings are exact", "basic/echo",
         _echo("string", STRINGS), _echo("string", [[s] for s in STRINGS]), _echo("string", "one"),
         _echo("string", [b"\xff\xd8\x00", b"", b"\xed\xa0\x80"]), _echo("string", b"\0"),
         _echo("string", ["text", b"bytes"]), _echo("string", np.empty((0, 2), object)),
         _echo("string", np.array(STRINGS, object).reshape(1, 3, 2))),
    Case("TensorFlow sees real UTF-8", "basic/shapes",
         Call({"x": ["😀", "\0"]}, "length", want={"copy_bytes": ["😀", "\0"], "y": [4, 1]})),
    Case("numbers round to 16 bits as in TensorFlow", "basic/widen",
         Call({"x": _ROUNDED}, "float16"), Call({"x": _ROUNDED}, "bfloat16")),
    Case("plain data takes the signature's type", "basic/echo",
         _echo("int64", Both([1, 2], "new int[] {1, 2}")),
         _echo("float32", Both([[0.1], [2.5]], "new double[][] {{0.1}, {2.5}}")),
         _echo("float32", Both([1, 2.5], "List.of(1, 2.5f)")),
         _echo("float64", Both([[1.0], [2.0]], "List.of(new float[] {1}, new int[] {2})")),
         _echo("int16", Both([1, -2], "new short[] {1, -2}")),
         _echo("int32", [1.0, -3.0], want={"y": [1, -3]}),
         _echo("int64", [2**53 + 1, 1.0], want={"y": [2**53 + 1, 1]}),
         _echo("uint64", [2**64 - 1, 0], want={"y": [2**64 - 1, 0]}),
         _echo("uint8", Both([[1, 255]], "new byte[][] {{1, (byte) 255}}")),
         _echo("int8", Both([1, -1], "new byte[] {1, -1}")),
         _echo("float32", np.array([1, 2], np.float16)),
         _echo("float32", np.array(7))),
    Case("an empty list is as deep as the input", "basic/shapes",
         Call({"x": Both([], "new float[0][]")}, "matrix", want={"y": []}),
         Call({"x": np.zeros((0, 3), np.float32)}, "matrix")),
    Case("a model traced with a batch of one takes more, as in Python", "basic/shapes",
         Call({"x": [[1, 2], [3, 4]]}, "batch_of_one")),
    Case("a quantized output comes as its integers", "basic/shapes",
         Call({"x": [0, 200]}, "quantized", want={"y": [0, 200]})),
    Case("ragged and sparse", "basic/composites", *_COMPOSITE_CALLS),
    Case("ragged and sparse, saved without their structure", "basic/untracked_composites",
         *_COMPOSITE_CALLS),
    Case("a list argument is not taken for a ragged one", "basic/list_argument",
         Call({"x": [0.5], "x_1": [2]})),
    # Eight calls reach both the caller's thread and the pool.
    Case("subnormal numbers count as zero on every thread", "basic/rounding",
         *[Call({"x": [2e-38, 1.0]}, "half_is_positive")] * 8,
         *[Call({"x": [1e-40, 1.0]}, "is_positive")] * 8),
    Case("tf.Example", "basic/example",
         _example({"age": -(2**63), "scores": [1, 2.5], "tags": ["é", ""]},
                  'Map.of("age", Long.MIN_VALUE, "scores", List.of(1, 2.5), '
                  '"tags", new String[] {"\\u00e9", ""})'),
         _example({"age": True, "scores": [], "tags": ["x" * 200]},
                  'Map.of("age", true, "scores", new int[0], "tags", "x".repeat(200).getBytes())'),
         _example({}, "Map.of()")),
]
