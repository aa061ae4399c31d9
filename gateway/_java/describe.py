"""What Java is told about a model. Versions.java and Version.java read it."""

from typing import Any

from gateway._load.plan import Plan, Port
from gateway._tf import dtypes


def _port(port: Port) -> list[Any]:
    spec = port.spec
    shape = [] if spec.shape is None else [[-1 if size is None else size for size in spec.shape]]
    dtype = dtypes.CODES.get(spec.dtype, 0)
    return [spec.name, port.kind_code, dtype, shape, spec.tensors, spec.optional]


def of_version(handle: int, plan: Plan) -> list[Any]:
    signatures = [
        [signature.key, list(map(_port, signature.inputs)), list(map(_port, signature.outputs))]
        for signature in plan.signatures
    ]
    number = [] if plan.version is None else [plan.version]
    return [handle, plan.name, signatures, plan.default_signature, number]


def of_model(handle: int, plan: Plan | None) -> list[Any]:
    """A watched model has no plan: the core holds the description of its version."""
    return [handle, of_version(0, plan), plan.meta_graph] if plan else [handle, []]
