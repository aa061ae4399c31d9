"""Rewrites one partition at a reduced precision, with NNCF and OpenVINO's Python."""

import functools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from gateway._api.values import Array
from gateway._backends.openvino.reduced import GROUP_SIZE
from gateway._backends.settings import Precision
from gateway._tune.quantizing import forms, regions
from gateway._tune.quantizing.libraries import (
    Model,
    RangeEstimatorParametersSet,
    apply_moc_transformations,
    floor_smoothing,
    folded,
    is_constant,
    nncf,
    openvino,
    opset,
)

Feed: TypeAlias = Mapping[str, Array]

_CONVOLUTIONS = ("Convolution", "ConvolutionBackpropData", "GroupConvolution")
_BOUNDING = ("MVN", "ShapeOf", "Softmax")
"""What follows these does not grow with their input."""
_SMOOTHING = 0.75
"""SmoothQuant's share of an activation's range that moves into the weights. BERT-like models
get a third less error than with NNCF's own 0.95."""
_FLOOR, _ATTENTION_FLOOR = 0.1, 0.75
"""SmoothQuant raises each channel's scale to at least this quantile of all the scales. Many
channels of a transformer are near zero in calibration, and would be amplified and then clipped on
other inputs. Other networks keep NNCF's default, since their features may not be normalised."""
_DENSE_RANGE = 2
"""A dense network shows calibration only one vector for each sample, so other rows would often be
clipped. Ranges this much wider cut the worst row's error many times, and cost the others little."""
_ROWS_COMPARED = 8


def _weights(op: Any) -> int:
    """Counts those of a layer, which is a product or a convolution with constant weights."""
    if op.get_type_name() not in ("MatMul", *_CONVOLUTIONS):
        return 0
    return math.prod(op.input_value(1).get_shape()) if is_constant(op.input_value(1)) else 0


def _has_plain_bias(layer: Any) -> bool:
    """NNCF takes any constant that is added to a layer for a bias, with one value per channel."""
    channels = layer.get_output_partial_shape(0)[-1 if layer.get_type_name() == "MatMul" else 1]
    users = (port.get_node() for port in layer.output(0).get_target_inputs())
    added = (x for op in users if op.get_type_name() == "Add" for x in op.input_values())
    return all(channels == math.prod(each.get_shape()) for each in filter(is_constant, added))


def _following(ops: Sequence[Any], first: Collection[str], ends: Collection[str] = ()) -> set[str]:
    """Names the `first` ops and those after them, short of the types in `ends`."""
    found = set(first)
    for op in (op for op in ops if op.get_type_name() not in ends):
        if any(each.get_node().get_friendly_name() in found for each in op.input_values()):
            found.add(op.get_friendly_name())
    return found


def _widen(model: Model, own: Collection[str]) -> None:
    """Widens the range of each quantized activation, except in the model's `own` ops."""
    added = (op for op in model.get_ops() if op.get_friendly_name() not in own)
    for op in (op for op in added if op.get_type_name() == "FakeQuantize"):
        for port in op.inputs()[1:]:
            bound = port.get_source_output().get_node().data
            port.replace_source_output(opset.constant(bound * _DENSE_RANGE, bound.dtype).output(0))


class Network:
    """Holds a partition in float32, and its inputs for calibration."""

    def __init__(self, graph: Path, feeds: Sequence[Feed], properties: Mapping[str, str]) -> None:
        self._core, self._properties = openvino.Core(), dict(properties)
        self.model = self._core.read_model(graph)
        # This joins the ops of each layer, so that quantizing cannot keep them from being fused.
        apply_moc_transformations(self.model, cf=True)
        self._ops = self.model.get_ordered_ops()
        for number, op in enumerate(self._ops):  # NNCF needs names that differ
            if op.get_type_name() not in ("Parameter", "Result"):
                op.set_friendly_name(f"{op.get_type_name()}_{number}")
        self._layers = {op.get_friendly_name(): op for op in self._ops if _weights(op)}
        self.feeds = list(filter(self.takes, feeds))

    def takes(self, feed: Feed) -> bool:
        own = ((self.model.input(name).get_partial_shape(), x.shape) for name, x in feed.items())
        return all(shape.compatible(openvino.PartialShape(list(given))) for shape, given in own)

    def _named(self, *types: str) -> list[str]:
        return [op.get_friendly_name() for op in self._ops if op.get_type_name() in types]

    def layers(self, precision: Precision) -> list[str]:
        """Names those that the precision applies to."""
        if precision != "int8_dynamic":
            return list(self._layers)
        products = [name for name in self._named("MatMul") if name in self._layers]
        share = sum(_weights(self._layers[name]) for name in products)
        return products if 2 * share > sum(map(_weights, self._layers.values())) else []

    def is_clipped(self, name: str) -> bool:
        """Says whether a larger value in that input can exceed a layer's calibrated range."""
        first = [self.model.input(name).get_node().get_friendly_name()]
        return not _following(self._ops, first, _BOUNDING).isdisjoint(self._layers)

    def _in_int8(self, kept: Collection[str], *, has_vnni: bool) -> Model:
        products = self._named("MatMul", "ScaledDotProductAttention")
        attention = [name for name in products if name not in self._layers]
        # Between convolutions, NNCF also quantizes sums and pools, which is faster and less exact.
        convolutions = self._named(*_CONVOLUTIONS)
        is_plain = convolutions and not (attention or kept)
        floor_smoothing(_ATTENTION_FLOOR if attention else _FLOOR)
        ranges = RangeEstimatorParametersSet
        parameters = nncf.AdvancedQuantizationParameters(
            # This takes a bit from the weights, so that no sum saturates.
            overflow_fix=nncf.OverflowFix.DISABLE if has_vnni else nncf.OverflowFix.ENABLE,
            disable_bias_correction=not all(map(_has_plain_bias, self._layers.values())),
            activations_range_estimator_params=ranges.MEAN_MINMAX if is_plain else ranges.MINMAX,
            smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=_SMOOTHING),
        )
        quantized = nncf.quantize(
            self.model.clone(),
            nncf.Dataset(self.feeds),
            subset_size=len(self.feeds),
            target_device=nncf.TargetDevice.CPU,
            preset=nncf.QuantizationPreset.MIXED,
            model_type=None if is_plain else nncf.ModelType.TRANSFORMER,
            # OpenVINO's fused attention is faster than its products in int8.
            ignored_scope=nncf.Scope(names=[*attention, *kept]),
            advanced_parameters=parameters,
        )
        if not (attention or convolutions):
            _widen(quantized, self._named("FakeQuantize"))
        return quantized

    def reduced(self, precision: Precision, kept: Collection[str], *, has_vnni: bool) -> Model:
        """The `kept` layers stay in float32. Each other layer is still the op that it was."""
        if precision == "int8":
            return self._in_int8(kept, has_vnni=has_vnni)
        if precision == "bfloat16":
            return regions.rewritten(self.model, forms.Bfloat16(self._layers.keys() - kept), ())
        others = nncf.Scope(names=[*kept, *self._named("Gather", *_CONVOLUTIONS)])
        mode = nncf.CompressWeightsMode.INT8_ASYM
        return nncf.compress_weights(self.model.clone(), mode=mode, ignored_scope=others)

    def finished(
        self, reduced: Model, precision: Precision, kept: Collection[str], *, has_vnni: bool
    ) -> Model:
        """Returns the fastest form of what `reduced` has given."""
        if precision == "bfloat16":
            return folded(regions.rewritten(self.model, forms.Bfloat16(self._layers.keys() - kept)))
        if precision == "int8" and not has_vnni:
            return regions.rewritten(reduced, forms.Convolutions(), regions.FOLLOWING - {"MaxPool"})
        return reduced

    def compiled(self, model: Model, group: int) -> Any:
        return self._core.compile_model(model, "CPU", self._properties | {GROUP_SIZE: str(group)})

    @functools.cached_property
    def _in_float32(self) -> list[Feed]:
        compiled = self.compiled(self.model, 0)
        answers = (compiled(dict(feed)).items() for feed in self.feeds[:_ROWS_COMPARED])
        return [{name: x for port, x in each for name in port.names} for each in answers]

    def paired(self, other: Model, group: int, count: int) -> Iterator[tuple[Array, Array]]:
        """Yields the first `count` outputs of another form and of float32, for a few inputs."""
        compiled = self.compiled(other, group)
        for feed, want in zip(self.feeds, self._in_float32, strict=False):
            got = compiled(dict(feed))
            yield from ((got[name], want[name]) for name in map("output_{}:0".format, range(count)))


def serialized(
    model: Model, shapes: Mapping[str, Sequence[int]], scratch: Path
) -> tuple[bytes, bytes]:
    """Returns its XML and its weights. Any `shapes` replace those of its inputs."""
    (model := model.clone()).reshape({name: list(shape) for name, shape in shapes.items()})
    openvino.save_model(model, scratch / "graph.xml", compress_to_fp16=False)
    return (scratch / "graph.xml").read_bytes(), (scratch / "graph.bin").read_bytes()
