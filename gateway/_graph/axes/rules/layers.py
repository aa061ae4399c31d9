"""Has the rules of matrix products, convolutions and the other ops that work on whole axes."""

import string
from collections.abc import Sequence

from gateway._graph.axes import layout, sizes
from gateway._graph.axes.layout import MIXES, Dim, Dims, MixingError
from gateway._graph.axes.rules import indexing
from gateway._graph.axes.step import RankError, Step, rule
from gateway._graph.axes.values import Tensor, Value


@rule("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")
def _product(step: Step) -> Value:
    left, right = step.data(0).shape, step.data(1).shape
    ranks = {len(left), len(right)}
    if min(ranks) < 2 or (step.op == "MatMul" and ranks != {2}):
        raise RankError
    names = ("transpose_a", "transpose_b") if step.op == "MatMul" else ("adj_x", "adj_y")
    (high, inner), (other, wide) = (
        dims[-2:][:: -1 if step.attribute(name).b else 1]
        for dims, name in zip((left, right), names, strict=True)
    )
    layout.shared(inner), layout.shared(other)
    return Tensor((*layout.broadcast(left[:-2], right[:-2]), high, wide))


@rule("Einsum")
def _einsum(step: Step) -> Value:
    taken, _, given = step.attribute("equation").s.decode().replace("...", ".").partition("->")
    found: dict[str, Dims] = {".": ()}
    for place, labels in enumerate(taken.split(",")):
        dims, extra = list(step.data(place).shape), len(step.data(place).shape) - len(labels) + 1
        if extra < 0 or ("." not in labels and extra != 1):
            raise RankError
        for label in labels:
            own = tuple(dims.pop(0) for _ in range(extra if label == "." else 1))
            is_new = label not in found or label == "."
            found[label] = (
                layout.broadcast(own, found.get(label, ()))
                if is_new
                else indexing.aligned(own, found[label])
            )
    for label in found.keys() - set(given):
        list(map(layout.shared, found[label]))
    return Tensor(tuple(dim for label in given for dim in found[label]))


@rule("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def _batch_norm(step: Step) -> list[Value]:
    """Keras 2 computes a layer norm with this op, by making each row a channel."""
    given = step.data(0)
    axis = 1 if step.attribute("data_format").s.startswith(b"NC") else len(given.shape) - 1
    channels = given.shape[axis]
    is_training = step.attribute("is_training").b
    if is_training and given.axis not in (None, axis):
        raise MixingError("normalises by the statistics of the batch")
    for place in range(1, 3 if is_training else 5):
        indexing.aligned(step.data(place).shape, (channels,))
    return [Tensor(given.dims), *(Tensor((channels,)) for _ in range(4 + step.op.endswith("3")))]


@rule("SpaceToBatchND BatchToSpaceND")
def _blocks(step: Step) -> Value:
    """A dilated convolution moves blocks of each image onto the first axis, and back."""
    rows, dims, block = step.leading(0), step.data(0).shape, step.sizes(1)
    if step.op == "SpaceToBatchND":
        rows = rows.tiled(sizes.product(block))
    elif (repeats := sizes.quotient(rows.repeats, sizes.product(block))) is not None:
        rows = layout.Rows(rows.blocks, repeats)
    else:
        raise MixingError(MIXES)
    return Tensor((rows, *step.unknowns(len(block)), *dims[1 + len(block) :]))


@rule("Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput")
def _transposed_convolution(step: Step) -> Value:
    rows, rank = step.leading(2), len(step.data(2).shape)
    wanted = step.dims(0, (rows,))
    if len(wanted) != rank:
        raise MixingError(MIXES)
    return Tensor((layout.same(rows, wanted[0]), *wanted[1:]))


@rule("LowerBound UpperBound")
def _search(step: Step) -> Value:
    (lists, length), (own, count) = step.data(0).shape, step.data(1).shape
    layout.shared(length)
    return Tensor((layout.same(lists, own), count))


@rule("CropAndResize")
def _crop(step: Step) -> Value:
    images, boxes = step.data(0).shape, step.data(1).shape
    indexing.require_fit(indexing.positions(step, 2), images[0])
    (count,) = indexing.aligned(boxes[:1], step.tensor(2).shape)
    return Tensor((count, *step.unknowns(2), layout.shared(images[3])))


def _outputs(step: Step, outer: Dims, inner: Dims, forms: Sequence[str]) -> list[Value]:
    def dim(letter: str) -> Dim:
        at = string.ascii_lowercase.find(letter)
        return inner[at] if 0 <= at < len(inner) else step.unknown(letter)

    return [Tensor((*outer, *map(dim, form.strip(".")))) for form in forms]


def _on_last_axes(ops: str, form: str) -> None:
    """Adds a rule for ops that treat each block of their last axes alone.

    `form` has a letter for each such axis of each input, then "->", then the same for each output.
    "." stands for no axis. The first input's letters begin at "a", and any other letter is a size
    that is the same for all rows. Inputs that it leaves out must be shared.
    """
    taken, given = (side.split(",") for side in form.split("->"))

    def apply(step: Step) -> list[Value]:
        outers, inners = [], []
        for place, letters in enumerate(taken):
            dims = step.data(place).shape
            if (cut := len(dims) - len(letters.strip("."))) < 0:
                raise RankError
            outers.append(dims[:cut])
            inners.append(tuple(map(layout.shared, dims[cut:])))
        return _outputs(step, layout.broadcast(*outers), inners[0], given)

    rule(ops)(apply)


_on_last_axes("Softmax LogSoftmax AdjustHue AdjustSaturation HSVToRGB RGBToHSV FFT IFFT", "a->a")
_on_last_axes("RFFT IRFFT", "a->x")
_on_last_axes("TopK TopKV2", "a->x,x")
_on_last_axes("NthElement", "a->.")
_on_last_axes("DecodeRaw DecodePaddedRaw TFText>Utf8Binarize", ".->x")
_on_last_axes("SoftmaxCrossEntropyWithLogits", "a,a->.,a")
_on_last_axes("SparseSoftmaxCrossEntropyWithLogits", "a,.->.,a")
_on_last_axes("InTopK InTopKV2", "a,.->.")
_on_last_axes("Cross", "a,a->a")
_on_last_axes("Cholesky FFT2D IFFT2D MatrixBandPart MatrixInverse", "ab->ab")
_on_last_axes("RFFT2D IRFFT2D Mfcc", "ab->xy")
_on_last_axes("MatrixDeterminant", "ab->.")
_on_last_axes("MatrixSolve MatrixTriangularSolve", "ab,bx->bx")
_on_last_axes("MaxSpanningTree", ".,xx->.,x")
_on_last_axes("AdjustContrastv2 LRN", "abc->abc")
_on_last_axes(
    "AvgPool Conv2D DepthToSpace DepthwiseConv2dNative Dilation2D ExtractImagePatches MaxPool"
    " MaxPoolV2 SpaceToDepth",
    "abc->xyz",
)
_on_last_axes("ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor", "abc->xyc")
_on_last_axes("ScaleAndTranslate", "abc->xyc")
_on_last_axes("ImageProjectiveTransformV2 ImageProjectiveTransformV3", "abc,w->xyc")
_on_last_axes("AvgPool3D Conv3D MaxPool3D", "abcd->wxyz")
_on_last_axes("CombinedNonMaxSuppression", "abc,aw->xc,x,x,.")
