"""Lists the ops that OpenVINO may run. Tests compare each one with TensorFlow's Python."""


def named(names: str) -> frozenset[str]:
    return frozenset(names.split())


HEAVY = named(
    "BatchMatMul BatchMatMulV2 BatchMatMulV3 Conv2D Conv2DBackpropInput Conv3D"
    " DepthwiseConv2dNative Einsum MatMul"
)
"""A partition is worth moving only if it has one of these."""

BATCH_NORMS = named("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
RESIZES = named("ResizeBilinear ResizeNearestNeighbor")
_ON_ANY = named("ConcatV2 ExpandDims Identity Pack Reshape StridedSlice Unpack")
_ARRANGING = named("BroadcastTo Fill ReverseV2 Squeeze Tile Transpose")
ON_FLOATS = named(
    "Abs Add AddN AddV2 AvgPool AvgPool3D BiasAdd Cast DepthToSpace Div Elu Erf Erfc GatherV2"
    " LeakyRelu Log LogSoftmax Max MaxPool MaxPool3D Maximum Mean Min Minimum Mul Neg OnesLike Pad"
    " Pow RealDiv Reciprocal Relu Relu6 Rsqrt SelectV2 Selu Sigmoid Softmax Softplus SpaceToDepth"
    " Split SplitV Sqrt Square SquaredDifference StopGradient Sub Sum Tanh ZerosLike"
).union(_ON_ANY, _ARRANGING, HEAVY, BATCH_NORMS, RESIZES)
ON_MASKS = named("LogicalAnd LogicalNot LogicalOr") | _ON_ANY | _ARRANGING
ON_SIZES = named("Add AddV2 Cast GatherV2 Mul Prod Range SelectV2 Sub") | _ON_ANY
COMPARISONS = named("Greater GreaterEqual Less LessEqual")
"""These move only if they compare sizes or positions, as a causal mask does."""
OPS = ON_FLOATS | ON_MASKS | ON_SIZES | COMPARISONS | {"Shape"}
POOLS = ("AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D")
SLIDING = (*POOLS, "Conv2D", "Conv3D", "DepthwiseConv2dNative")
