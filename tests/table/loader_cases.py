"""Models that Python's loader restores otherwise than TensorFlow's C API, and their saved copies."""

import gateway
from table.spec import Call, Case, Fails, Run

X = {"x": [1.0, 2.0]}
AB = {"x": ["a", "b"]}
ONE = {"x": [[1.0]]}
TABLES = (
    Call(AB, want={"dense": [5, -1], "mutable": [5, -1], "static": [5, -1]}),
    Call({"x": ["b"], "value": [6]}, "put"),
    Call(AB),
    Call(AB, want={"dense": [5, 6], "mutable": [5, 6], "static": [5, -1]}, on_copy=True),
)
SPARSE = gateway.Sparse([[1]], [2.0], [3])
PARTS = {
    "x_0_indices": [[1]],
    "x-0_values": [2.0],
    "x_0_dense_shape": [3],
    "r_component_0": [4.0],
    "r_component_1": [0, 1],
}

# fmt: off
CASES = [
    Case("anonymous tables", "objects/anonymous_tables", *TABLES),
    Case("anonymous tables that were loaded and exported again", "objects/anonymous_tables_exported_again", *TABLES),
    Case("an export without a saver", "objects/no_saver",
         *TABLES, Call({}, "count", want={"count": 11}), Call({}, "count", want={"count": 12}, on_copy=True)),
    Case("two tables that TensorFlow names after one file", "objects/tables_of_one_file", Call({"x": ["a", "a,b"]})),
    Case("signatures share a table that a function makes", "objects/table_in_function",
         Call({"x": ["a"]}, "one"), Call({"x": ["b"]}, "other")),
    Case("a table that is filled from another", "objects/dependent_table", Call({"x": [7, 8]})),
    Case("an anonymous resource that is no table", "objects/anonymous_iterator",
         fails=Fails("UNIMPLEMENTED", "keeps a resource made by AnonymousIteratorV3")),
    Case("signatures with no output", "objects/no_outputs",
         Call({"x": 5.0}, "put", want={}), Call({}, "idle", want={}), Call({}, "get", want={"y": 5.0})),
    Case("a write that its function does not declare", "objects/unused_write",
         Call({"x": 1.0}, "unused"), Call({"x": 2.0}, "used"), Call({"x": 4.0}, "unused")),
    Case("inputs as Python spells them", "objects/odd_names",
         Call({"a_b": 1, "arg_1st": 2, "B": 3}),
         Call({"a-b": 1, "1st": 2, "B": 3}, want={"y": 123.0}),
         Call({"a-b": 1, "a_b": 1, "1st": 2, "B": 3}, want=Fails("INVALID_ARGUMENT", 'is also given as "a_b"'))),
    Case("an absent asset that nothing reads", "objects/unread_asset", Call({"x": 2.0})),
    Case("a trained Keras 3 model is saved", "objects/keras3_training/cold",
         Call(ONE, "train", want={"y": [[2.0]]}), Call(ONE, want={"y": [[2.0]]}, on_copy=True)),
    Case("Keras 3 beside another meta graph", "objects/keras3_training/two_graphs", Call(ONE, want={"y": [[1.0]]})),
    Case("a model from an archive is saved with its assets", "basic/archives/wrapped.zip",
         Call({"word": ["two"]}, want={"file": "zero\none\ntwo\n", "id": [2]}, on_copy=True)),

    Case("TensorFlow Hub's first format", "leftovers/hub_module",
         Call(X, want={"y": [3.0, 6.0]}), Call(X, "grow", want={"y": [1.0, 2.0]}), Call(X, want={"y": [6.0, 12.0]}, on_copy=True)),
    Case("the training graph of TensorFlow Hub's first format", "leftovers/hub_module", Call(X), tags=["train"]),
    Case("serve comes before no tags", "leftovers/no_tags_beside_serve", Call(X, want={"y": [2.0, 4.0]})),
    Case("no tags can be asked for", "leftovers/no_tags_beside_serve", Call(X, want={"y": [3.0, 6.0]}), tags=[""]),
    Case("an input that is an output", "leftovers/echo",
         Call({"x": ["a"]}, want={"y": ["a"]}), Call({"x_indices": [[1]], "x_values": [2.0], "x_dense_shape": [3]}, "sparse")),
    Case("a local variable", "leftovers/local_variable", Call(X, want={"y": [11.0, 12.0]}), Call(X, "grow")),
    Case("a frozen graph that kept its collections", "leftovers/frozen_with_collections", Call(X, want={"y": [3.0, 6.0]})),
    Case("a damaged collection", "leftovers/damaged_collection", fails=Fails("DATA_LOSS", "has a damaged graph")),
    Case("initialisers that the init op leaves out", "leftovers/unused_tables",
         Call({"x": ["b", "z"]}, want={"y": [2, -1], "z": [-1, -1]}), Call({"x": ["b"]})),
    Case("an absent asset that is listed twice and never read", "leftovers/unread_asset", Call(X), tags=["serve"]),
    Case("the first format of checkpoint", "leftovers/first_checkpoint_format",
         Call(X), Call(X, want={"y": [3.0, 6.0]}, on_copy=True)),
    Case("an output that is an op", "leftovers/op_as_output",
         Call(X, "add", want={}), Call(X, want={"y": [4.0, 5.0]}),
         Run(["total"], {}, {"total": 3.0})),
    Case("TensorFlow 1's inputs as Python spells them", "leftovers/odd_names",
         Call({"x_0": [1.0], **PARTS}, want={"y": [7.0]}),
         Call({"x:0": [1.0], "x-0": SPARSE, "r": [[4.0]]}, want={"y": [7.0]})),
]
