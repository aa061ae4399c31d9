"""Has the rules of TensorLists, and of the TensorArrays of TensorFlow 1, which loops work through.

What is known of a TensorArray is kept with its flow, the scalar that orders its ops.
"""

from gateway._graph.axes import layout, loops, sizes, values
from gateway._graph.axes.layout import Dim, MixingError, Rows
from gateway._graph.axes.rules import slicing
from gateway._graph.axes.sizes import Item
from gateway._graph.axes.step import Step, refusal, rule
from gateway._graph.axes.values import Positions, Tensor, TensorList, Value


def _list(step: Step) -> TensorList:
    if isinstance(found := step.value(-1 if "Array" in step.op else 0), TensorList):
        return found
    raise refusal(found)


def _skip_shape(step: Step) -> None:
    """A list's element_shape only checks its items, or gives the shape of an unwritten one."""
    step.value(step.places("element_shape")[0])


def _with_item(step: Step, given: TensorList, item: Tensor, length: Dim) -> TensorList:
    if item.rows and sizes.count_in(item.rows.size) != sizes.BATCH:
        raise MixingError("keeps a ragged axis in a list")
    made = Tensor(item.dims)
    return TensorList(
        length, loops.either_tensor(given.item, made, step.name) if given.item else made
    )


def _unstacked(given: Tensor) -> TensorList:
    return TensorList(given.shape[0], Tensor(given.shape[1:]))


def _stacked(given: TensorList, length: Dim) -> Tensor:
    return Tensor((length, *(given.item or Tensor(None)).shape))


@rule("TensorListReserve EmptyTensorList")
def _new_list(step: Step) -> Value:
    _skip_shape(step)
    return TensorList(0 if step.op == "EmptyTensorList" else layout.dim_of(step.size(1)))


@rule("TensorArrayV3")
def _new_array(step: Step) -> list[Value]:
    return [Tensor((2,)), TensorList(layout.dim_of(step.size(0)))]


@rule("TensorListFromTensor")
def _from_tensor(step: Step) -> Value:
    _skip_shape(step)
    return _unstacked(step.data(0))


def _require_all(step: Step, length: Dim) -> Dim:
    """Checks that an array's indices are shared, or name all the rows in order."""
    indices = step.tensor(1)
    if not isinstance(length, Rows):
        return layout.shared(step.data(1).shape[0])
    if indices.content != Positions(length, role="cover") or indices.dims != (length,):
        raise MixingError("picks among the rows")
    return length


@rule("TensorArrayScatterV3")
def _scatter(step: Step) -> Value:
    given, stacked = _list(step), step.data(2)
    layout.same(_require_all(step, given.length), stacked.shape[0])
    return _with_item(step, given, Tensor(stacked.shape[1:]), given.length)


@rule("TensorArrayGatherV3")
def _gather(step: Step) -> Value:
    return _stacked(given := _list(step), _require_all(step, given.length))


@rule("TensorListStack")
def _stack(step: Step) -> Value:
    _skip_shape(step)
    return _stacked(given := _list(step), given.length)


@rule("TensorListLength TensorArraySizeV3")
def _length(step: Step) -> Value:
    length = _list(step).length
    return values.scalar(length.size if isinstance(length, Rows) else step.unknown())


def _index(step: Step, given: TensorList) -> None:
    if isinstance(given.length, Rows):
        slicing.take_row(step, given.length, step.size(1))
    else:
        step.data(1)


@rule("TensorListGetItem TensorArrayReadV3")
def _get(step: Step) -> Value:
    if step.op == "TensorListGetItem":
        _skip_shape(step)
    _index(step, given := _list(step))
    return Tensor((given.item or Tensor(None)).shape)


@rule("TensorListSetItem TensorArrayWriteV3")
def _set(step: Step) -> Value:
    _index(step, given := _list(step))
    if not isinstance(given.length, Rows):
        grows = step.op == "TensorListSetItem" and step.attribute("resize_if_index_out_of_bounds").b
        return _with_item(step, given, step.data(2), step.unknown() if grows else given.length)
    sweep = loops.sweep_of(step.size(1))
    step.marks -= {Item(sweep.loop)} if sweep else set()
    if any(isinstance(mark, Item) for mark in step.marks):
        raise MixingError("gives one row a value of another")
    return _with_item(step, given, step.data(2), given.length)


@rule("TensorListPushBack")
def _push(step: Step) -> Value:
    layout.shared((given := _list(step)).length)
    return _with_item(step, given, step.data(1), step.unknown())
