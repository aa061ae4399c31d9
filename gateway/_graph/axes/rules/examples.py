"""Has the rules of ops that parse one record for each row."""

from collections.abc import Sequence

from gateway._graph.axes import sizes
from gateway._graph.axes.layout import Rows
from gateway._graph.axes.rules import ragged, sparse
from gateway._graph.axes.step import Step, rule
from gateway._graph.axes.values import Tensor, Value


def _dense(step: Step, rows: Rows, slot: int, shape: Sequence[int]) -> Tensor:
    """A size of -1 is that of the longest row."""
    inner = [step.padded(slot, "shape") if size < 0 else size for size in shape]
    return Tensor((rows, *inner), marks=sizes.marks_of(inner))


def _shapes(step: Step, name: str) -> list[list[int]]:
    return [[dim.size for dim in shape.dim] for shape in step.attribute(name).list.shape]


def _add_sparse(step: Step, made: list[Value], rows: Rows, types: str, rank: int) -> None:
    count = len(step.attribute(types).list.type)
    slots = range(len(made) + 2 * count, len(made) + 3 * count)
    features = [sparse.padded(step, rows, slot, rank).parts() for slot in slots]
    made += (part for parts in zip(*features, strict=True) for part in parts)


def _add_ragged(step: Step, made: list[Value], rows: Rows, types: str, rank: int) -> None:
    count = len(step.attribute(types).list.type)
    features = [ragged.new_levels(step, rows, rank, len(made), at) for at in range(count)]
    made += (Tensor((flat,)) for _, flat in features)
    made += (splits[level] for level in range(rank) for splits, _ in features)


def _features(step: Step, rows: Rows, prefix: str) -> list[Value]:
    made: list[Value] = []
    _add_sparse(step, made, rows, f"{prefix}sparse_types", 2)
    for shape in _shapes(step, f"{prefix}dense_shapes"):
        made.append(_dense(step, rows, len(made), shape))
    if step.op.endswith("V2"):
        _add_ragged(step, made, rows, f"{prefix}ragged_value_types", 1)
    return made


@rule("ParseExample ParseExampleV2")
def _examples(step: Step) -> list[Value]:
    return _features(step, step.leading(0, rank=1), "")


@rule("ParseSequenceExample ParseSequenceExampleV2")
def _sequence_examples(step: Step) -> list[Value]:
    made = _features(step, rows := step.leading(0, rank=1), "context_")
    _add_sparse(step, made, rows, "feature_list_sparse_types", 3)
    for shape in (shapes := _shapes(step, "feature_list_dense_shapes")):
        made.append(_dense(step, rows, len(made), [-1, *shape]))
    made += (Tensor((rows,)) for _ in shapes)
    if step.op.endswith("V2"):
        _add_ragged(step, made, rows, "feature_list_ragged_value_types", 2)
    return made


@rule("DecodeProtoV2")
def _messages(step: Step) -> list[Value]:
    rows, count = step.leading(0, rank=1), len(step.attribute("field_names").list.s)
    return [Tensor((rows, count)), *(_dense(step, rows, 1 + at, [-1]) for at in range(count))]


@rule("DecodeCSV")
def _lines(step: Step) -> list[Value]:
    return [Tensor(step.data(0).dims) for _ in step.places("record_defaults")]
