"""Joins the ops that TensorFlow's Python writes for a dilated convolution into one convolution.

These are SpaceToBatchND, a convolution without padding, and BatchToSpaceND. In one dimension, the
convolution also lies between ExpandDims and Squeeze.
"""

from gateway._backends.lowering.builder import Builder
from gateway._backends.lowering.integers import Sum, UnknownError
from gateway._graph.flat import writing
from gateway._graph.flat.nodes import Node, Tensor
from gateway._tf import dtypes

_FLOAT32, _INT32 = dtypes.FLOAT32.code, dtypes.INT32.code


def _require(condition: object) -> None:
    if not condition:
        raise UnknownError


def _before(builder: Builder, node: Node, *ops: str) -> Node:
    found = builder.nodes[node.inputs[0].node]
    _require(found.op in ops and not (found.is_shared or found.controls))
    return found


def _padding(builder: Builder, split: Node, join: Node, rates: list[int]) -> list[int]:
    """Returns the padding that is not cropped again, before and after each dilated axis."""
    of, amounts = builder.integers.of, []
    sizes = builder.integers.sizes(split.inputs[0])[1:]
    _require(of(split.inputs[1]) == of(join.inputs[1]))
    for axis, rate in enumerate(rates):
        added, cropped = of(split.inputs[2])[axis], of(join.inputs[2])[axis]
        _require(sizes[axis].plus(added[0]).plus(added[1]).is_multiple_of(rate))
        amounts += [int(a.plus(b, -1)) for a, b in zip(added, cropped, strict=True)]
    _require(min(amounts) >= 0)
    return amounts


def _grouped(builder: Builder, name: str, kernel: Tensor) -> Tensor:
    """TensorFlow's depthwise convolution ignores dilations, but its grouped one does not."""
    height, width, channels, copies = map(int, builder.integers.sizes(kernel))
    shape = height, width, 1, channels * copies
    wanted = builder.constant(f"{name}/shape", shape, 4)
    reshape = writing.add(builder.definitions, "Reshape", name, T=_FLOAT32, Tshape=_INT32)
    return builder.new(reshape, [kernel, wanted], shape)[0]


def lower(builder: Builder, join: Node) -> list[Tensor]:
    """Returns the result of a BatchToSpaceND, or raises UnknownError."""
    of, made, name = builder.integers.of, builder.definitions, join.name
    rates = list(map(int, of(join.inputs[1])))
    squeeze = _before(builder, join, "Squeeze") if len(rates) == 1 else None
    conv = _before(builder, squeeze or join, "Conv2D", "DepthwiseConv2dNative")
    expand = _before(builder, conv, "ExpandDims") if squeeze else None
    split = _before(builder, expand or conv, "SpaceToBatchND")
    _require(len(rates) < 3 and conv.outputs[0].dtype == _FLOAT32)
    _require((conv.attribute("padding").s, conv.attribute("data_format").s) == (b"VALID", b"NHWC"))
    _require({*conv.attribute("strides").list.i, *conv.attribute("dilations").list.i} == {1})
    x, kernel = split.inputs[0], conv.inputs[1]
    amounts, shape = _padding(builder, split, join, rates), builder.flat.declared_shape(x) or ()
    _require(len(shape) == len(rates) + 2)
    result = builder.flat.declared_shape(Tensor(name))
    if squeeze and expand:
        _require(of(expand.inputs[1]) in (Sum(1), Sum(-3)))
        _require(list(squeeze.attribute("squeeze_dims").list.i) in ([1], [-3]))
        wide = writing.copy(made, expand, f"{name}/wide", ())
        (x,) = builder.new(wide, [x, expand.inputs[1]], (shape[0], 1, *shape[1:]))
        rates, amounts = [1, *rates], [0, 0, *amounts]
    if conv.op != "Conv2D":
        kernel = _grouped(builder, f"{name}/kernel", kernel)
    dilated = writing.add(made, "Conv2D", f"{name}/dilated", T=_FLOAT32)
    dilated.attr["strides"].list.i.extend([1] * 4)
    dilated.attr["dilations"].list.i.extend([1, *rates, 1])
    dilated.attr["padding"].s = b"EXPLICIT" if any(amounts) else b"VALID"
    dilated.attr["explicit_paddings"].list.i.extend([0, 0, *amounts, 0, 0] * any(amounts))
    sizes = result and (result[0], *[1] * bool(squeeze), *result[1:])
    builder.keep_unfused(*(y := builder.new(dilated, [x, kernel], sizes)))
    return (
        builder.new(writing.copy(made, squeeze, f"{name}/narrow", ()), y, result) if squeeze else y
    )
