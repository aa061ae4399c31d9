"""Sizes the caches of the kernels that oneDNN compiles for each shape, in TensorFlow and OpenVINO.

A kernel takes 50 to 500 KB, and their defaults keep thousands. native/core/tf/onednn.h enforces the
size of TensorFlow's cache on each thread.
"""

import os
import re
from collections.abc import Mapping

_VARIABLE = "ONEDNN_PRIMITIVE_CACHE_CAPACITY"
_DEFAULT = 128
_SHAPES = 3  # a model's cache has room for each of its ops at so many
_ONEDNN_OPS = re.compile(r".*(MatMul|Conv|Einsum|Pool|Softmax|BatchNorm|Relu|Elu|Tanh).*")


def limit_onednns_own() -> None:
    """oneDNN reads the variable when it first compiles."""
    os.environ.setdefault(_VARIABLE, str(_DEFAULT))


def _capacity() -> int:
    text = os.environ.get(_VARIABLE, "")
    return min(int(text), 1 << 20) if text.isdecimal() else _DEFAULT


def _needed(ops: Mapping[str, int]) -> int:
    return _SHAPES * sum(count for op, count in ops.items() if _ONEDNN_OPS.fullmatch(op))


def for_each_thread(ops: Mapping[str, int]) -> int:
    """Says how many more each thread may keep for a model with so many nodes of each op."""
    return _needed(ops) + max(_capacity() - _DEFAULT, 1)


def for_openvino(ops: Mapping[str, int], factor: int = 1) -> dict[str, str]:
    """Returns the properties for all of a partition's streams, and the least for each."""
    return {
        "CPU_RUNTIME_CACHE_CAPACITY": str(factor * _capacity()),
        "LEAST_CACHE_CAPACITY": str(factor * max(_needed(ops), _SHAPES)),
    }
