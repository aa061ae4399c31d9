"""FOLDER PHOTOGRAPHS: exports the image models, with rows and the answers of TensorFlow's Python.

The models are Microsoft's ResNet-50 and Google's ViT-B/16, under Apache 2.0. The rows are crops of
the photographs that come with scikit-image.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import transformers

from bench.precision import models
from bench.text.export import gelu_by_erf

_NAMES = {"resnet": "microsoft/resnet-50", "vit": "google/vit-base-patch16-224"}
_SAMPLED = "astronaut.png brick.png camera.png chelsea.png coins.png ihc.png moon.png rocket.jpg"
_UNSEEN = "clock_motion.png coffee.png hubble_deep_field.jpg motorcycle_left.png"
_SIDE = 224


def _crops(folder: Path, names: str, count: int) -> list[Any]:
    photographs = [tf.io.decode_image((folder / x).read_bytes(), 3).numpy() for x in names.split()]
    random, crops = np.random.default_rng(0), []
    for number in range(count):
        pixels = photographs[number % len(photographs)]
        side = int(min(pixels.shape[:2]) * random.uniform(0.5, 1))
        top, left = (random.integers(size - side + 1) for size in pixels.shape[:2])
        crop = tf.image.resize(pixels[top : top + side, left : left + side], (_SIDE, _SIDE))
        crops.append(crop.numpy().astype(np.uint8))
    return crops


def _save(name: str, path: Path) -> None:
    net = transformers.TFAutoModelForImageClassification.from_pretrained(name, use_safetensors=True)
    root, spec = tf.Module(), tf.TensorSpec([None, 3, _SIDE, _SIDE], tf.float32, models.PIXELS)
    root.tracked = list(net.variables)
    tf.saved_model.save(root, str(path), tf.function(lambda x: {"logits": net(x).logits}, [spec]))


def main(folder: Path, photographs: Path) -> None:
    # tf2onnx writes an invalid graph for the Erfc in TensorFlow's own GELU.
    transformers.activations_tf.ACT2FN["gelu"] = gelu_by_erf
    for model, name in _NAMES.items():
        _save(name, folder / model)
        case = models.CASES[model]
        crops = _crops(photographs, _SAMPLED, case.samples) + _crops(
            photographs, _UNSEEN, case.unseen
        )
        prepare = transformers.AutoImageProcessor.from_pretrained(name, do_resize=False)
        pixels = prepare(crops, return_tensors="np")[models.PIXELS]
        loaded = tf.saved_model.load(str(folder / model))
        answers = [loaded.signatures["serving_default"](tf.constant(x[None])) for x in pixels]
        (rows := folder / f"{model}.rows").mkdir(exist_ok=True)
        pixels.astype(">f4").tofile(rows / models.PIXELS)
        np.savetxt(rows / "expected", [each["logits"][0] for each in answers])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
