"""MODEL ONNX ROWS COUNT: writes the peers' forms of a model beside it, as their manuals advise.

Each is calibrated on the first COUNT rows. Without VNNI, each gets 7-bit weights, as ours do.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from onnxruntime import quantization

from bench.text import contender
from gateway._backends.openvino import instructions
from gateway._tune.quantizing.libraries import apply_moc_transformations, nncf, openvino


class _Reader:
    """Gives ONNX Runtime its rows for calibration."""

    def __init__(self, feeds: Iterator[dict[str, Any]]) -> None:
        self.get_next = lambda: next(feeds, None)


def main(model: str, onnx: str, rows: str, count: str) -> None:
    columns, saturates = contender.read(Path(rows)), "vnni" not in instructions.available()
    del columns["expected"]
    feeds = [
        {k: contender.padded([v[row]]) for k, v in columns.items()} for row in range(int(count))
    ]
    graph, has_attention = openvino.Core().read_model(model), "resnet" not in model
    if contender.PIXELS in columns:
        graph.reshape(list(np.shape(feeds[0][contender.PIXELS])))
    apply_moc_transformations(graph, cf=True)  # as `openvino.convert_model` does
    openvino.save_model(graph, f"{model}.float32.xml", compress_to_fp16=False)
    fix = nncf.OverflowFix.ENABLE if saturates else nncf.OverflowFix.FIRST_LAYER
    graph = nncf.quantize(
        graph,
        nncf.Dataset(feeds),
        subset_size=len(feeds),
        model_type=nncf.ModelType.TRANSFORMER if has_attention else None,
        advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=fix),
    )
    openvino.save_model(graph, f"{model}.int8.xml", compress_to_fp16=False)
    out, options = f"{model}.int8.onnx", {"per_channel": True, "reduce_range": saturates}
    if has_attention:
        quantization.quantize_dynamic(onnx, out, ["MatMul"], **options)
    else:
        quantization.quant_pre_process(onnx, out, skip_symbolic_shape=True)
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(
            out, out, _Reader(iter(feeds)), activation_type=unsigned, **options
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
