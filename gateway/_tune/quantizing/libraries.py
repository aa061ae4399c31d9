"""Imports NNCF and OpenVINO's Python without their telemetry. Only a child process may do so."""

import functools
import sys
from typing import Any, TypeAlias

# Both send telemetry if they can import these, and work without them.
sys.modules["openvino_telemetry"] = sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import nncf
import openvino
from nncf.quantization.algorithms.smooth_quant.algorithm import SmoothQuant
from nncf.quantization.range_estimator import RangeEstimatorParametersSet
from openvino import opset13 as opset
from openvino._offline_transformations import apply_moc_transformations
from openvino.passes import ConstantFolding, Manager

__all__ = ["RangeEstimatorParametersSet", "apply_moc_transformations", "nncf", "openvino", "opset"]

Model: TypeAlias = Any
_smoothing_scales = SmoothQuant._calculate_scale_and_ratio


def floor_smoothing(quantile: float) -> None:
    """Makes that quantile the lower bound of SmoothQuant's scales. NNCF has no setting for it."""
    floored = functools.partial(_smoothing_scales, quantile=quantile)
    SmoothQuant._calculate_scale_and_ratio = staticmethod(floored)


def is_constant(tensor: Any) -> bool:
    return bool(tensor.get_node().get_type_name() == "Constant")


def folded(model: Model) -> Model:
    """Computes, in place, each op whose operands are constants."""
    (manager := Manager()).register_pass(ConstantFolding())
    manager.run_passes(model)
    return model


def rank_of(tensor: Any) -> int:
    rank = tensor.get_partial_shape().rank
    return int(rank.get_length()) if rank.is_static else -1
