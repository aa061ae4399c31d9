"""Runs where Sentence Transformers and PyTorch are installed, and gives their answers as JSON.

The arguments name a function. Its own arguments are a JSON list on the standard input.
"""

import json
import sys
from pathlib import Path

import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer import modules


def embed(name: str, texts: list[str]) -> dict[str, list[list[float]]]:
    model = SentenceTransformer(name)
    return {
        "DOCUMENT": model.encode_document(texts).tolist(),
        "QUERY": model.encode_query(texts).tolist(),
    }


def score(name: str, pairs: list[list[str]]) -> list[float]:
    return CrossEncoder(name).predict(pairs).tolist()


def ids(name: str, texts: list[str]) -> list[list[int]]:
    model = SentenceTransformer(name)
    texts = [model.prompts["document"] + text for text in texts]
    return model.tokenizer(texts, truncation=True, max_length=model.max_seq_length)["input_ids"]


def _small(folder: Path, like: str, kind: type, added: tuple[str, ...] = (), **changes: int) -> str:
    """Saves a small network with random weights, and a real model's tokenizer."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(like)
    tokenizer.add_tokens(list(added))
    config = transformers.AutoConfig.from_pretrained(like)
    sizes = {"hidden_size": 96, "num_hidden_layers": 1, "num_attention_heads": 2}
    config.update(sizes | changes | {"vocab_size": len(tokenizer), "initializer_range": 0.1})
    kind.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def make(place: str) -> None:
    """Saves models whose settings differ from those of the README's models."""
    torch.manual_seed(0)
    folder, plain = Path(place), transformers.AutoModel

    def embedder(name: str, network: str, length: int, *steps: object, **options: object) -> None:
        first = modules.Transformer(network, max_seq_length=length)
        SentenceTransformer(modules=[first, *steps], **options).save(str(folder / name))

    cased = _small(folder / "bert", "google-bert/bert-base-multilingual-cased", plain)
    prompts = {"query": "Frage: ", "document": "Text: "}
    embedder("cased", cased, 200, modules.Pooling(96, ("max", "cls")), prompts=prompts)
    embedder("dense", cased, 200, modules.Pooling(96), modules.Dense(96, 8))
    embedder("last", cased, 200, modules.Pooling(96, "lasttoken"))
    embedder("lowered", cased, 200, modules.Pooling(96, "mean_sqrt_len_tokens"))
    file = folder / "lowered/sentence_bert_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"do_lower_case": True}))

    added = "covid", "c++", "new york"
    mpnet = _small(folder / "net", "sentence-transformers/all-mpnet-base-v2", plain, added)
    embedder("mpnet", mpnet, 200, modules.Pooling(96), modules.Normalize())

    head, like = (
        transformers.AutoModelForSequenceClassification,
        "distilbert/distilbert-base-uncased",
    )
    ranker = _small(folder / "distilbert", like, head, num_labels=1, max_position_embeddings=41)
    CrossEncoder(ranker).save(str(folder / "sigmoid"))
    _small(folder / "headless", like, plain, num_labels=1)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.load(sys.stdin))))
