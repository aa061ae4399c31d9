"""Rewrites GELU into the form that OpenVINO knows, and computes inside a matrix product.

TensorFlow writes it with erfc(-x * c), which equals 1 + erf(x * c).
"""

import array

from gateway._graph.flat import writing
from gateway._tf import dtypes
from gateway._tf.protos import Message


def rewrite(graph: Message) -> None:
    """Changes a GraphDef that has only float32 in such nodes, and no control inputs."""
    nodes, float32 = {f"{node.name}:0": node for node in graph.node}, dtypes.FLOAT32.code

    def made_by(tensor: str, *ops: str) -> Message | None:
        return nodes[tensor] if tensor in nodes and nodes[tensor].op in ops else None

    for erfc in [node for node in graph.node if node.op == "Erfc"]:
        scaled = made_by(erfc.input[0], "Mul", "RealDiv")
        if scaled and (negated := made_by(scaled.input[0], "Neg")):
            argument, erf, one = (f"{erfc.name}_{end}" for end in ("argument", "erf", "one"))
            operands = negated.input[0], scaled.input[1]
            writing.add(graph.node, scaled.op, argument, *operands, T=float32)
            writing.add(graph.node, "Erf", erf, argument, T=float32)
            writing.constant(graph.node, one, float32, (float32, (), array.array("f", [1])))
            erfc.op, erfc.input[:] = "AddV2", (erf, one)
