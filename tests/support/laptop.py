"""Prepares the files of tests/java/Laptop.java, and checks what it prints."""

import shutil

from support import packs, runtimes
from support.models import model


def prepare(folder):
    """Returns the folder of models, and a jar that has a model."""
    models = folder / "my models"
    shutil.copytree(model("text/tokenizer"), models / "tokenizer")
    shutil.copytree(model("basic/counter"), models / "counter")
    found = (path for path in (models / "tokenizer").rglob("*") if path.is_file())
    files = {f"packed/{x.relative_to(models / 'tokenizer')}": x.read_bytes() for x in found}
    return models, packs.write_jar(folder / "model.jar", files)


def check(output, models):
    *tokens, refusal, first, kept, missing, saved, stats = output.splitlines()
    assert tokens == [runtimes.TOKENS] * 2
    assert refusal.startswith('ALREADY_EXISTS "FOLDER" holds what is not part of a SavedModel')
    assert (first, kept, saved) == ("2", "2 4", "[1, 2]")
    assert missing.startswith('NOT_FOUND "FOLDER/missing" does not exist. Give the folder')
    assert stats == "Stats[models=0, handles=0, nativeBytes=0]"
    assert (models / "saved; $(modèles) '模型' & 100%/2/saved_model.pb").is_file()
