"""Names the surveyed models."""

from typing import NamedTuple


class Model(NamedTuple):
    """Describes one model. Its key in `MODELS` names the function that makes it."""

    title: str
    module: str = "from_keras"
    is_held_out: bool = False
    """No change to the gateway was based on such a model, so it shows what a new one can expect."""


MODELS = {
    "efficientnet_v2": Model("EfficientNetV2-B0"),
    "mobilenet_v3": Model("MobileNetV3-Small"),
    "convnext": Model("ConvNeXt-Tiny"),
    "unet": Model("U-Net"),
    "deeplab": Model("DeepLab, dilated"),
    "detector": Model("Detector with a feature pyramid"),
    "attention": Model("Keras attention with a mask"),
    "gru": Model("GRU"),
    "lstm": Model("Bidirectional LSTM"),
    "wavenet": Model("WaveNet, dilated"),
    "dlrm": Model("DLRM"),
    "deep_and_cross": Model("Deep & Cross"),
    "tagger": Model("LSTM tagger with a mask"),
    "deep_interest": Model("Deep Interest Network"),
    "resnet": Model("ResNet-50", "from_hub"),
    "roberta": Model("RoBERTa-Base", "from_hub"),
    "mpnet": Model("MPNet-Base", "from_hub"),
    "gpt2": Model("DistilGPT2", "from_hub"),
    "t5": Model("T5-Small", "from_hub"),
    "vit": Model("ViT-Base", "from_hub"),
    "whisper": Model("Whisper-Tiny", "from_hub"),
    "wav2vec2": Model("Wav2Vec2-Base", "from_hub"),
    "xception": Model("Xception", is_held_out=True),
    "densenet": Model("DenseNet-121", is_held_out=True),
    "autoencoder": Model("Convolutional autoencoder", is_held_out=True),
    "crnn": Model("CRNN for OCR", is_held_out=True),
    "inception": Model("Inception V3", is_held_out=True),
    "small_vit": Model("Keras vision transformer", is_held_out=True),
    "tcn": Model("Temporal convolutional network", is_held_out=True),
    "translator": Model("GRU translator with attention", is_held_out=True),
    "neural_filtering": Model("Neural collaborative filtering", is_held_out=True),
    "ner": Model("BERT for named entities", "from_hub", is_held_out=True),
    "flan_encoder": Model("FLAN-T5-Small's encoder", "from_hub", is_held_out=True),
}
