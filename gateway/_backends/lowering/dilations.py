"""Joins the ops that TensorFlow's Python writes for a dilated convolution into one convolution.

These are SpaceToBatchND, a convolution without padding, and BatchToSpaceND. In one dimension, the
convolution also lies between ExpandDims and Squeeze.
"""

from gateway._backends.lowering.integers import Integers, Sum
from gateway._graph.flat import writing
from gateway._graph.flat.building import Builder, require
from gateway._graph.flat.nodes import Node, Tensor
from gateway._tf import dtypes

_FLOAT32, _INT32 = dtypes.FLOAT32.code, dtypes.INT32.code


def _before(builder: Builder, node: Node, *ops: str) -> Node:
    found = builder.nodes[node.inputs[0].node]
    require(found.op in ops and not (found.is_shared or found.controls))
    return found


def _padding(integers: Integers, split: Node, join: Node, rates: list[int]) -> list[int]:
    """Returns the padding that is not cropped again, before and after each dilated axis."""
    of, amounts = integers.of, []
    sizes = integers.sizes(split.inputs[0])[1:]
    require(of(split.inputs[1]) == of(join.inputs[1]))
    for axis, rate in enumerate(rates):
        added, cropped = of(split.inputs[2])[axis], of(join.inputs[2])[axis]
        require(sizes[axis].plus(added[0]).plus(added[1]).is_multiple_of(rate))
        amounts += [int(a.plus(b, -1)) for a, b in zip(added, cropped, strict=True)]
    require(min(amounts) >= 0)
    return amounts


def _grouped(builder: Builder, integers: Integers, name: str, kernel: Tensor) -> Tensor:
    """TensorFlow's depthwise convolution ignores dilations, but its grouped one does not."""
    height, width, channels, copies = map(int, integers.sizes(kernel))
    shape = height, width, 1, channels * copies
    wanted = builder.constant(f"{name}/shape", shape, 4)
    reshape = writing.add(builder.definitions, "Reshape", name, T=_FLOAT32, Tshape=_INT32)
    return builder.new(reshape, [kernel, wanted], shape)


def lower(builder: Builder, integers: Integers, join: Node) -> Tensor:
    """Returns the result of a BatchToSpaceND, or raises UnknownError."""
    of, made, name = integers.of, builder.definitions, join.name
    rates = list(map(int, of(join.inputs[1])))
    squeeze = _before(builder, join, "Squeeze") if len(rates) == 1 else None
    conv = _before(builder, squeeze or join, "Conv2D", "DepthwiseConv2dNative")
    expand = _before(builder, conv, "ExpandDims") if squeeze else None
    split = _before(builder, expand or conv, "SpaceToBatchND")
    require(len(rates) < 3 and conv.outputs[0].dtype == _FLOAT32)
    require((conv.attribute("padding").s, conv.attribute("data_format").s) == (b"VALID", b"NHWC"))
    require({*conv.attribute("strides").list.i, *conv.attribute("dilations").list.i} == {1})
    x, kernel = split.inputs[0], conv.inputs[1]
    amounts, shape = _padding(integers, split, join, rates), builder.flat.declared_shape(x) or ()
    require(len(shape) == len(rates) + 2)
    result = builder.flat.declared_shape(Tensor(name))
    if squeeze and expand:
        require(of(expand.inputs[1]) in (Sum(1), Sum(-3)))
        require(list(squeeze.attribute("squeeze_dims").list.i) in ([1], [-3]))
        wide = writing.copy(made, expand, f"{name}/wide", ())
        x = builder.new(wide, [x, expand.inputs[1]], (shape[0], 1, *shape[1:]))
        rates, amounts = [1, *rates], [0, 0, *amounts]
    if conv.op != "Conv2D":
        kernel = _grouped(builder, integers, f"{name}/kernel", kernel)
    dilated = writing.add(made, "Conv2D", f"{name}/dilated", T=_FLOAT32)
    dilated.attr["strides"].list.i.extend([1] * 4)
    dilated.attr["dilations"].list.i.extend([1, *rates, 1])
    dilated.attr["padding"].s = b"EXPLICIT" if any(amounts) else b"VALID"
    dilated.attr["explicit_paddings"].list.i.extend([0, 0, *amounts, 0, 0] * any(amounts))
    sizes = result and (result[0], *[1] * bool(squeeze), *result[1:])
    y = builder.new(dilated, [x, kernel], sizes)
    return (
        builder.new(writing.copy(made, squeeze, f"{name}/narrow", ()), [y], result)
        if squeeze
        else y
    )
