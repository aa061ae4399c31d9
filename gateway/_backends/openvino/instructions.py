"""Says which of the instructions that reduced precisions need OpenVINO may use in this process."""

import os
from pathlib import Path

NAMES = {"avx2": "AVX2", "vnni": "VNNI", "bf16": "AVX-512 BF16"}
"""Without VNNI, a sum of products of 8-bit numbers saturates at 16 bits."""

_FLAGS = {"avx2": "avx2", "avx_vnni": "vnni", "avx512_vnni": "vnni", "avx512_bf16": "bf16"}
_VARIABLES = ("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "OV_CPU_MAX_ISA")
_LEFT_BY = {
    "SSE41": (),
    "AVX": (),
    "AVX2": ("avx2",),
    "AVX2_VNNI": ("avx2", "avx_vnni"),
    "AVX2_VNNI_2": ("avx2", "avx_vnni"),
    "AVX512_CORE": ("avx2",),
    "AVX512_CORE_VNNI": ("avx2", "avx512_vnni"),
}
"""Lists the flags that each value of those variables leaves. The later values leave them all."""


def _flags() -> set[str]:
    with Path("/proc/cpuinfo").open() as lines:
        return set(next((line for line in lines if line.startswith("flags")), "").split())


def available() -> set[str]:
    flags = _flags() & _FLAGS.keys()
    for variable in _VARIABLES:
        flags &= set(_LEFT_BY.get(os.environ.get(variable, "").upper(), flags))
    return {_FLAGS[flag] for flag in flags}


def lacking(needed: tuple[str, ...]) -> str:
    """Names those that it may not use, or returns ""."""
    return " and ".join(NAMES.get(name, name) for name in needed if name not in available())
