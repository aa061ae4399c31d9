"""Lists the ops that OpenVINO may run. Tests compare each one with TensorFlow's Python."""


def named(names: str) -> frozenset[str]:
    return frozenset(names.split())


# Conv2DBackpropInput is absent, since OpenVINO writes past its buffers when the sizes change.
# So is Softplus, whose small values it rounds to zero.
HEAVY = named(
    "BatchMatMul BatchMatMulV2 BatchMatMulV3 Conv2D Conv3D DepthwiseConv2dNative Einsum MatMul"
)
"""A partition is worth moving only if it has one of these."""

BATCH_NORMS = named("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
ON_FLOATS = named(
    "Abs Add AddN AddV2 AvgPool AvgPool3D BiasAdd BroadcastTo Cast ConcatV2 DepthToSpace Div Elu"
    " Erf Erfc ExpandDims Fill Identity LeakyRelu Log LogSoftmax Max MaxPool MaxPool3D Maximum Mean"
    " Min Minimum Mul Neg OnesLike Pack Pad Pow RealDiv Reciprocal Relu Relu6 Reshape Rsqrt"
    " SelectV2 Selu Sigmoid Softmax SpaceToDepth Split SplitV Sqrt Square"
    " SquaredDifference Squeeze StopGradient StridedSlice Sub Sum Tanh Tile Transpose Unpack"
    " ZerosLike"
).union(HEAVY, BATCH_NORMS)
ON_MASKS = named("ExpandDims Identity LogicalAnd LogicalNot LogicalOr Reshape StridedSlice")
ON_SIZES = named(
    "Add AddV2 Cast ConcatV2 ExpandDims GatherV2 Identity Mul Pack Prod Range Reshape StridedSlice"
    " Unpack"
)
OPS = ON_FLOATS | ON_MASKS | ON_SIZES | {"Shape"}
POOLS = ("AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D")
SLIDING = (*POOLS, "Conv2D", "Conv3D", "DepthwiseConv2dNative")
