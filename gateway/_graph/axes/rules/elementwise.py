"""Has the rules of ops that compute each element from the same element of their inputs."""

from gateway._graph.axes import layout, sizes, values
from gateway._graph.axes.layout import MixingError
from gateway._graph.axes.rules import arithmetic
from gateway._graph.axes.step import RULES, Step, rule
from gateway._graph.axes.values import Positions, Splits, Tensor, Value
from gateway._tf import dtypes


@rule(
    "Identity Snapshot StopGradient PreventGradient GuaranteeConst DeepCopy DebugIdentity Print"
    " DebugGradientIdentity PlaceholderWithDefault EnsureShape RefIdentity Enter RefEnter Exit"
    " RefExit NextIteration RefNextIteration LoopCond"
)
def _identity(step: Step) -> Value:
    step.asked.update(range(len(step.inputs)))
    return step.inputs[0]


@rule(
    "Abs Acos Acosh Angle AsString Asin Asinh Atan Atanh BesselI0 BesselI0e BesselI1 BesselI1e"
    " Bucketize CaseFoldUTF8 Ceil CheckNumerics CheckNumericsV2 ComplexAbs Conj Cos Cosh"
    " DecodeBase64 DecodeCompressed DecodeJSONExample Digamma Elu EncodeBase64 Erf Erfc Erfinv Exp"
    " Expm1 FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars Floor Imag Inv Invert IsFinite IsInf"
    " IsNan LeakyRelu Lgamma Log Log1p Ndtri NormalizeUTF8 PopulationCount Real Reciprocal"
    " RegexFullMatch RegexReplace Relu Relu6 Rint Round Rsqrt Selu Sigmoid Sign Sin Sinh Softplus"
    " Softsign Sqrt Square StaticRegexFullMatch StaticRegexReplace StringLength StringLower"
    " StringStrip StringToHashBucket StringToHashBucketFast StringToHashBucketStrong StringToNumber"
    " StringUpper Tan Tanh UnicodeScript UnicodeTranscode"
)
def _of_first(step: Step) -> Value:
    return Tensor(step.data(0).dims)


@rule("Neg LogicalNot")
def _negation(step: Step) -> Value:
    given = step.data(0)
    if given.elements is None:
        return Tensor(given.dims)
    return values.of_sizes(given.shape, [int(step.op != "Neg") - size for size in given.elements])


@rule("SentencepieceIdToStringOp SentencepieceStringToIdOp")
def _of_second(step: Step) -> Value:
    return Tensor(step.data(1).dims)


@rule("NormalizeUTF8WithOffsetsMap")
def _two_of_first(step: Step) -> list[Value]:
    return [Tensor(step.data(0).dims) for _ in range(2)]


@rule("LookupTableFind LookupTableFindV2")
def _look_up(step: Step) -> Value:
    """The default has the shape of one value, or else of all that are found."""
    keys, default = step.data(1), step.data(2)
    if default.axis is not None:
        return Tensor(layout.broadcast(keys.shape, default.shape))
    return Tensor(keys.shape + default.shape)


@rule("Cast")
def _cast(step: Step) -> Value:
    given = step.value(0)
    if step.is_index_type("DstT") and isinstance(given, Splits):
        return Splits(given.segments, given.target)
    if step.is_index_type("DstT") and (
        step.is_index_type("SrcT") or step.attribute("SrcT").type == dtypes.BOOL.code
    ):
        found = step.tensor(0)
        return Tensor(found.dims, found.content, marks=sizes.marks_of(found.elements or ()))
    return Tensor(step.data(0).dims)


@rule("ZerosLike OnesLike")
def _like(step: Step) -> Value:
    given = step.tensor(0)
    if given.elements is not None:
        return values.of_sizes(given.shape, [int(step.op == "OnesLike")] * len(given.elements))
    counts_itself = step.op == "OnesLike" and given.rows
    return Tensor(given.dims, total=layout.flattened(given.shape) if counts_itself else None)


@rule("AddN ClipByValue StringJoin Substr Betainc")
def _of_all(step: Step) -> Value:
    return Tensor(layout.broadcast(*(step.data(at).shape for at in range(len(step.inputs)))))


@rule(
    "Add AddV2 ApproximateEqual Atan2 BitwiseAnd BitwiseOr BitwiseXor Complex Div DivNoNan Equal"
    " FloorDiv FloorMod Greater GreaterEqual Igamma Igammac LeftShift Less LessEqual LogicalAnd"
    " LogicalOr Maximum Minimum Mod Mul MulNoNan NextAfter NotEqual Polygamma Pow RealDiv"
    " RightShift SquaredDifference Sub TruncateDiv TruncateMod Xdivy Xlog1py Xlogy Zeta"
)
def _of_two(step: Step) -> Value:
    return arithmetic.of_two(step) or _of_all(step)


@rule("BiasAdd BiasAddV1 FakeQuantWithMinMaxVarsPerChannel")
def _by_channel(step: Step) -> Value:
    dims = step.data(0).shape
    is_first = step.op == "BiasAdd" and step.attribute("data_format").s == b"NCHW"
    layout.shared(dims[1 if is_first else -1])
    return Tensor(dims)


@rule("Select SelectV2")
def _select(step: Step) -> Value:
    condition, one, other = step.data(0), step.tensor(1), step.tensor(2)
    if condition.elements is not None and one.elements is not None and other.elements is not None:
        choices = condition.elements * (len(one.elements) if not condition.dims else 1)
        if all(isinstance(each, int) for each in choices) and one.dims == other.dims:
            sides = zip(choices, one.elements, other.elements, strict=True)
            return values.of_sizes(one.shape, [a if choice else b for choice, a, b in sides])
    chooser = condition.shape
    if step.op == "Select" and len(chooser) == 1:  # a vector chooses along the first axis
        chooser += (1,) * (len(one.shape) - 1)
    dims, first, second = (
        layout.broadcast(chooser, one.shape, other.shape),
        one.content,
        other.content,
    )
    if isinstance(first, Positions) and isinstance(second, Positions):
        if (first.target, first.shift, second.shift) != (second.target, 0, 0):
            raise MixingError("chooses between positions on different axes")
        bounds = min(first.low, second.low), max(first.high, second.high)
        return Tensor(dims, Positions(first.target, *bounds))
    step.data(1), step.data(2)
    return Tensor(dims)


_ELEMENTWISE = (_identity, _of_first, _negation, _cast, _like, _of_all, _of_two)
OPS = frozenset(op for op, each in RULES.items() if each in _ELEMENTWISE) | {"SelectV2"}
"""These broadcast their inputs, and compute each element of the result by itself."""
