"""Exports a Hugging Face embedder and reranker as SavedModels that take text."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

# These must be set before TensorFlow and transformers are imported.
os.environ["TF_USE_LEGACY_KERAS"] = os.environ["USE_TF"] = "1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

import checks
from settings import Refused

import gateway
from models import Embedder, Reranker

_SENTENCE = "Berlin has about four million people, and is known for its museums and its lakes. "


def export(model: Embedder | Reranker, target: Path) -> None:
    """The model appears at `target` only if it passes the checks."""
    # These requests warm the model up, and `tune` times it on them.
    batches = [_SENTENCE], [(_SENTENCE * 4)[: 10 * row] for row in range(1, 33)]
    examples = [dict.fromkeys(model.inputs, batch) for batch in batches]
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=target.parent) as scratch:
        draft = Path(scratch, "model")
        gateway.export.save(model.signatures(), draft, examples=examples, warm_up=True)
        summary = checks.check(model, draft)
        draft.rename(target)
    print(f"Wrote {target} from {model}.\n  {summary}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets the sub-folders embedder and reranker")
    parser.add_argument("--embedder", metavar="MODEL", help="a name on Hugging Face, or a folder")
    parser.add_argument("--reranker", metavar="MODEL", help="the same, for a cross-encoder")
    for kind in "query", "document":
        text = f"what the embedder puts before a {kind}; by default the model's own prompt"
        parser.add_argument(f"--{kind}-prefix", metavar="TEXT", help=text)
    given = parser.parse_args()
    readers: dict[str, Callable[[str], Embedder | Reranker]] = {
        "embedder": lambda name: Embedder(name, given.query_prefix, given.document_prefix),
        "reranker": Reranker,
    }
    names = {role: name for role in readers if (name := getattr(given, role))}
    if not names:
        parser.error("give --embedder, --reranker or both")
    for role in names:
        if (given.folder / role).exists():
            parser.error(f"{given.folder / role} exists. Remove it, or export to another folder.")
    for role, name in names.items():
        try:
            export(readers[role](name), given.folder / role)
        except (Refused, OSError, ValueError, gateway.GatewayError) as error:
            sys.exit(f"Cannot export {name} as the {role}. {error}")


if __name__ == "__main__":
    main()
