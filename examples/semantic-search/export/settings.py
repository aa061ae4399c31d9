"""Reads the files in which Sentence Transformers says how to run a model."""

import json
from pathlib import Path
from typing import Any

import huggingface_hub

# Before version 6, each pooling had a flag. The vectors of several are joined in this order.
_POOLING_FLAGS = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}
_UNSUPPORTED = "document_length", "processing_kwargs", "query_length", "truncate_dim"


class Refused(Exception):
    """Says why a model cannot be exported."""


class Settings:
    """Has the defaults of Sentence Transformers for a model without those files."""

    def __init__(self, name: str) -> None:
        self._folder = Path(name)
        if not self._folder.is_dir():
            self._folder = Path(huggingface_hub.snapshot_download(name, allow_patterns="*.json"))
        self._modules = self._read("modules.json") or []
        self.values: dict[str, Any] = self._read("sentence_bert_config.json")
        self.values |= self._read("config_sentence_transformers.json")
        for key in filter(self.values.get, _UNSUPPORTED):
            raise Refused(f"It has the setting {key}, which this script cannot follow.")

    def _read(self, file: str) -> Any:
        path = self._folder / file
        return json.loads(path.read_text("utf-8")) if path.exists() else {}

    def modules(self, *supported: str) -> list[str]:
        """Returns the kinds of its modules, which must be the first few of those supported."""
        kinds = [module["type"].rpartition(".")[2] for module in self._modules]
        if kinds != list(supported[: len(kinds)]):
            raise Refused(f"Its modules are {kinds}, and only {list(supported)} can be exported.")
        return kinds

    def pooling(self, has_prompt: bool) -> list[str]:
        found = self._read(f"{self._modules[1]['path']}/config.json") if self._modules[1:] else None
        if found is None:
            return ["mean"]
        if has_prompt and not found.get("include_prompt", True):
            raise Refused("Its pooling leaves out the prompt, which this script cannot follow.")
        flagged = [
            mode for mode, flag in _POOLING_FLAGS.items() if found.get(f"pooling_mode_{flag}")
        ]
        modes = found.get("pooling_mode", flagged)
        return [modes] if isinstance(modes, str) else list(modes)

    def prompt(self, *names: str) -> str:
        """Returns the first of these prompts that the model has, or else its default prompt."""
        prompts = self.values.get("prompts") or {}
        found = map(prompts.get, [*names, self.values.get("default_prompt_name")])
        return next(filter(None, found), "")
