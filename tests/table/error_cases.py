"""What goes wrong, and what the user is told."""

import math

import numpy as np

from gateway import Ragged, Sparse
from support.op_libraries import op_library
from table.spec import Both, Call, Case, Close, Fails, Run


def _bad(signature, value, message):
    return Call({"x": value}, signature, want=_invalid(message))


def _invalid(message):
    return Fails("INVALID_ARGUMENT", message)


def _not_found(message):
    return Fails("NOT_FOUND", message)


def _endless():
    items = []
    items += [items, items]
    return items


def _endless_after_empty(times):
    items = [[]]
    items += [items] * times
    return Both(items, f"Literals.endlessAfterEmpty({times})")


_CLOSED = Fails("FAILED_PRECONDITION", "The model is closed.")
_PY_FUNCTION = "calls tf.py_function or tf.numpy_function"
_EXPORT = "keras.models.load_model(PATH).export(FOLDER)"

# fmt: off
CASES = [
    Case("a wrong tag", "legacy/two_meta_graphs", tags=["train"],
         fails=_not_found("no meta graph with the tags [train]. Give exactly one of these sets: "
                          "[train, gpu], [serve].")),
    Case("no such path", "basic/absent", fails=_not_found('absent" does not exist.')),
    Case("a folder of models", "legacy/", fails=_not_found("several models. Give one of these paths in it: ")),
    Case("a .keras file", "broken/keras_files/model.keras", fails=_invalid(_EXPORT)),
    Case("an .h5 file", "broken/keras_files/model.h5", fails=_invalid("is a Keras HDF5 file")),
    Case("a checkpoint's folder", "broken/checkpoint", fails=_not_found("is a checkpoint")),
    Case("a checkpoint's prefix", "broken/checkpoint/ckpt-1", fails=_invalid("is a checkpoint")),
    Case("a TFLite file", "broken/lite.tflite", fails=_invalid("is a TensorFlow Lite file")),
    Case("some other file", "basic/jpeg.jpg", fails=_invalid("neither a SavedModel folder nor")),
    Case("a truncated graph", "broken/truncated",
         fails=Fails("DATA_LOSS", "truncated or damaged saved_model.pb (1000 bytes)")),
    Case("missing variables", "broken/no_variables", fails=_not_found("lacks variables/variables.index")),
    Case("truncated variables", "broken/cut_variables",
         fails=Fails("DATA_LOSS", "truncated or damaged variables")),
    Case("a missing asset", "broken/no_assets", fails=_not_found("lacks assets/words.txt")),
    Case("py_function", "broken/py_function", fails=Fails("UNIMPLEMENTED", _PY_FUNCTION)),
    Case("py_function in a branch", "broken/py_function_in_branch",
         fails=Fails("UNIMPLEMENTED", _PY_FUNCTION)),
    Case("py_function beside a good signature", "broken/py_function_aside",
         Call({"x": [1.0]}, want={"y": [1.0]}),
         Call({"x": [1.0]}, "debug", want=Fails("UNIMPLEMENTED", _PY_FUNCTION))),
    Case("an op with no kernel", "broken/no_kernel", libraries=[op_library("no_kernel")],
         fails=Fails("UNIMPLEMENTED", "runs the op Kernelless, which has no kernel")),
    Case("an op with no kernel for its type", "broken/no_kernel_for_type",
         fails=Fails("UNIMPLEMENTED", "runs the op Inv (T=int8), which has no kernel")),
    Case("an op that is not installed", "broken/custom_op",
         fails=_not_found('Model "custom_op" needs ops that are not installed: AddOne.')),
    Case("the same op, from a library that is named", "broken/custom_op",
         Call({"x": [1, 41]}, want={"y": [2, 42]}), libraries=[op_library("add_one")]),
    Case("a second library for that op", "broken/custom_op", libraries=[op_library("add_two")],
         fails=Fails("ALREADY_EXISTS", "another library has already registered in this process: AddOne")),
    Case("a library that does not exist", "basic/echo", libraries=["/no/such.so"],
         fails=_not_found('The op library "/no/such.so" does not exist.')),
    Case("no signature", "broken/no_signature",
         fails=Fails("FAILED_PRECONDITION", "has no signature. Its functions are: decode, encode.")),

    Case("wrong names", "basic/shapes",
         Call({}, "matrx", want=_not_found('no signature "matrx". Call one of these by name: batch_of_one, ')),
         Call({}, want=_not_found("has no default signature. Call one of these by name:")),
         Call({"a": [1]}, "pair", want=_invalid('Input "b" of signature "pair" is missing. The inputs are: a, b.')),
         Call({"a": [1], "b": [1], "c": [1]}, "pair", want=_invalid('has no input "c". The inputs are: a, b.')),
         Call({"é": 1}, "nothing", want=_invalid('has no input "é". It takes no input.')),
         Run(["z"], {}, _not_found("\"z\" is neither a tensor of the graph nor a signature's output.")),
         Run(["sum"], {"pair_a:1": [1]}, _not_found("The inputs are: x (batch_of_one); ")),
         Run(["y"], {"x": [1]}, _invalid("These keys fit several signatures (batch_of_one, ")),
         Run(["sum"], {"x": [1]}, _invalid("No one signature has all of these keys")),
         Run([], {}, _invalid("There is nothing to run.")),
         Run([], {}, _not_found('no node "nope"'), targets=["nope"])),
    Case("wrong shapes", "basic/shapes",
         _bad("matrix", [1, 2, 3], 'Input "x" of signature "matrix" wants float32 with shape [?, 3], but got shape [3].'),
         _bad("matrix", np.zeros((2, 4)), "but got shape [2, 4]."),
         _bad("scalar", [1], "wants int64 with shape [], but got shape [1]."),
         _bad("only_one", [[1, 2], [3, 4]], "with shape [1, 2], but got shape [2, 2]. TensorFlow says: "),
         _bad("matrix", Both([[1, 2, 3], [4]], "new float[][] {{1, 2, 3}, {4}}"),
              "is jagged: row [0] has length 3, but row [1] has length 1."),
         Run(["sum"], {"pair_a:0": [[1]]}, _invalid('Feed "pair_a:0" wants float32 with shape [?], but got shape [1, 1].'))),
    Case("wrong types", "basic/echo",
         _bad("float32", ["1"], "wants float32, but got text."),
         _bad("float32", b"1", "wants float32, but got text."),
         _bad("string", Both([1], "new int[] {1}"), "wants string, but got integers."),
         _bad("bool", [1], "wants bool, but got integers."),
         _bad("int32", [True], "wants int32, but got booleans."),
         _bad("float64", [1j], "wants float64, but got complex numbers."),
         _bad("float32", Sparse([[0]], [1.0], [1]), "but got a sparse tensor.")),
    Case("values that do not fit", "basic/echo",
         _bad("int32", [[1, 2], [3, 4.5]], "wants int32, but the value 4.5 at [1, 1] is not a whole number."),
         _bad("int64", math.nan, "the value nan is not a whole number."),
         _bad("int64", [math.inf], "the value inf at [0] is out of range."),
         _bad("int32", [2**31], "the value 2147483648 at [0] is out of range."),
         _bad("int64", [2**63], "the value 9223372036854775808 at [0] is out of range."),
         _bad("int64", [-(2**63) - 1], "at [0] is out of range."),
         _bad("int64", [2.0**63], "at [0] is out of range."),
         _bad("uint8", [0, -1], "the value -1 at [1] is out of range."),
         _bad("uint64", [2**64], "at [0] is out of range."),
         _bad("float32", [1e39], "the value 1e+39 at [0] is out of range."),
         _bad("float16", [65520], "the value 65520 at [0] is out of range."),
         _bad("float64", [10**400], "has a number that no type can hold at [0]."),
         _bad("int8", np.arange(600).reshape(2, 300) // 4, "the value 128 at [1, 212] is out of range.")),
    Case("data that is no tensor", "basic/echo",
         _bad("string", Both([["a", "b"], ["c", None]], 'new String[][] {{"a", "b"}, {"c", null}}'),
              'Input "x" of signature "string" has a null at [1, 1].'),
         _bad("float32", Both([[1.0], None], "new float[][] {{1}, null}"), "has a null at [1]."),
         _bad("float32", None, "has a null. It wants float32."),
         _bad("float32", [1, "2"], "has text among numbers at [1]."),
         _bad("float32", [[1], 2], "has a number among lists at [1]."),
         _bad("float32", [[], [1, True]], "has a boolean among numbers at [1, 1]."),
         _bad("string", ["ok", "\ud83d"], "has text with an unpaired surrogate at [1]."),
         _bad("float32", [[[1], [2]], [[3], []]], "row [0, 0] has length 1, but row [1, 1] has length 0."),
         *(_bad("float32", _endless_after_empty(n), "has lists nested over 32 deep.") for n in (1, 2, 100_000)),
         _bad("float32", Both(_endless(), "Literals.endless()"), "has lists nested over 32 deep.")),
    Case("invalid ragged and sparse values", "basic/composites",
         _bad("row_sums", [1, 2], "wants ragged int32 with shape [?, ?], but got shape [2]."),
         _bad("row_sums", Ragged([1, 2], [[1, 2]]), "invalid row splits at level 0: they must start with 0."),
         _bad("row_sums", Ragged([1, 2], [[]]), "they must start with 0."),
         _bad("row_sums", Ragged([1, 2], [[0, 3, 2]]), "must not decrease, but 2 follows 3."),
         _bad("row_sums", Ragged([1, 2], [[0, 5]]), "must end with the number of items, 2, but end with 5."),
         _bad("ragged_pairs", [[[1, 2, 3]]], "with shape [?, ?, 2], but got shape [1, 1, 3]."),
         _bad("sparse", [[1, 2, 3, 4]], "but got a dense or ragged value."),
         _bad("sparse", Sparse([[0, 4]], [1.0], [1, 4]), "index [0, 4], which lies outside its dense shape [1, 4]."),
         _bad("sparse", Sparse([[-1, 0]], [1.0], [1, 4]), "index [-1, 0], which lies outside"),
         _bad("sparse", Sparse([[0, 0]], [1.0, 2.0], [1, 4]), "indices of shape [1, 2], but its values and dense shape call for [2, 2]."),
         _bad("sparse", Sparse([[0, 0]], [1.0], [-1, 4]), "has the invalid dense shape [-1, 4]"),
         _bad("sparse", Sparse([[0, 0]], [1.0], [2**62, 4]), "whose product fits int64"),
         _bad("sparse", Sparse([[0, 0]], [1.0], [1, 5]), "but got shape [1, 5]."),
         _bad("sparse", Sparse([[0.5, 0]], [1.0], [1, 4]), "invalid sparse indices: they must be integers"),
         Call({"x_1": [0]}, "row_sums", want=_invalid('Input "x" of signature "row_sums" is missing.'))),
    Case("TensorFlow's own error keeps its code and text", "basic/shapes",
         _bad("fail", [math.nan], "bad x : Tensor had NaN values"),
         Call({}, "variant", want=Fails("UNIMPLEMENTED", "is of type variant, which cannot leave the graph"))),
    Case("a deadline stops a long loop", "basic/loop",
         Call({"n": 2**62}, "serving_default", Fails("DEADLINE_EXCEEDED", "at its deadline of 200 ms"), timeout=0.2),
         Call({"n": 3}, "serving_default", {"i": 3}, timeout=100),
         Call({"n": 3}, "serving_default", _invalid("A timeout must be longer than zero."), timeout=0)),
    Case("a closed model", "basic/half_plus_two",
         Close(), Close(), Call({"x": [1]}, want=_CLOSED), Run(["y"], {"x": [1]}, _CLOSED)),
]
