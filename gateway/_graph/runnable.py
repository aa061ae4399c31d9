"""Finds out whether a signature can run at all. TensorFlow loads one that cannot."""

from gateway._graph.uses import Use
from gateway._tf import dtypes
from gateway._tf.protos import Message
from gateway._tf.runtime import Runtime

_PYTHON_OPS = frozenset({"EagerPyFunc", "PyFunc", "PyFuncStateless"})
_NEED_NO_KERNEL = ("AccumulateNV2", "NoOp", "Placeholder")  # a graph pass replaces the first


def _serves(kernel: Message, types: dict[str, int], runtime: Runtime) -> bool:
    if kernel.device_type not in ("CPU", "DEFAULT", "GPU" if runtime.has_gpu else "CPU"):
        return False
    return all(
        types[constraint.name] in constraint.allowed_values.list.type
        for constraint in kernel.constraint
        if constraint.name in types
    )


def has_kernel(op: str, types: dict[str, int], runtime: Runtime) -> bool:
    # A library may have added kernels since they were last listed.
    return op in _NEED_NO_KERNEL or any(
        _serves(kernel, types, runtime)
        for fresh in (False, True)
        for kernel in runtime.kernels(op, fresh=fresh)
    )


def obstacle(uses: set[Use], runtime: Runtime) -> str:
    """Says why every call would fail, as the rest of a sentence, or returns ""."""
    if any(use.op in _PYTHON_OPS for use in uses):  # even in a branch that is not taken
        return (
            "calls tf.py_function or tf.numpy_function, whose Python code is not saved with a "
            "model. Rewrite that step with TensorFlow ops, and export again."
        )
    here = {"CPU", "CUDA"} if runtime.has_gpu else {"CPU"}
    for use in uses:
        is_module = use.op == "XlaCallModule" and use.certain
        if is_module and use.platforms and here.isdisjoint(map(str.upper, use.platforms)):
            return (
                f"holds a function that JAX compiled for {' and '.join(use.platforms)} alone, "
                'which this machine lacks. Export it again with "cpu" among its platforms: '
                "native_serialization_platforms in jax2tf."
            )
    # Keras keeps cuDNN ops in a branch that TensorFlow drops where there is no GPU.
    for op, types in sorted({(u.op, u.types) for u in uses if u.certain and not u.compiled}):
        if not has_kernel(op, dict(types), runtime):
            shown = ", ".join(f"{key}={dtypes.name_of(code)}" for key, code in types)
            return (
                f"runs the op {op}{f' ({shown})' if shown else ''}, which has no kernel for this "
                f"machine in TensorFlow {runtime.wheel.release}. Export it with ops and types "
                "that run on a CPU, or give the library that has the kernel."
            )
    return ""
