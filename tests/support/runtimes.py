"""Runtime jars for the tests: a real one, and small ones for what only the cache has to do."""

import functools
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from gateway import load
from gateway._java import environment
from gateway._pack.runtime import packing
from gateway._pack.runtime.layer import Component, Layer
from support import packs, tuning
from support.models import model
from support.paths import ROOT
from support.processes import gateway, programs

TOKENS = "[[[a], [b], [[UNK]]]]"
NO_CACHE = {"GATEWAY_CACHE_DIR": None, "XDG_CACHE_HOME": None}


def _sources():
    built = Path(environment.library_folder())
    own = [*ROOT.glob("gateway/**/*.py"), *built.parent.glob("*.so"), *built.iterdir()]
    return [__file__, model("tuning/ranker") / "saved_model.pb", *sorted(own)]


@functools.cache
def packed():
    """A folder with runtime.jar, for the tokenizer and the tuned model "ranker" beside it."""

    def make(folder):
        models = "--model", model("text/tokenizer"), "--model", tuning.ranker(folder / "ranker")
        done = gateway("runtime", "pack", "-o", folder / "runtime.jar", *models, timeout=900)
        (folder / "report").write_text(done.stdout + done.stderr)

    model("text/tokenizer")
    return packs.cached("runtime", _sources(), make)


@functools.cache
def tools():
    """A jar with the tools of gateway-fast, without the time that packing OpenVINO again takes."""

    def make(folder):
        with zipfile.ZipFile(folder / "tools.jar", "w") as jar, ThreadPoolExecutor(2) as pool:
            packing.tools().write(jar, pool)

    return packs.cached("tools", _sources(), make) / "tools.jar"


def check_answers(done):
    """Checks Deployed.java's two answers, the ranker's from the engine, and returns the rest."""
    tokens, scores, *rest = done.stdout.splitlines()
    with load(model("tuning/ranker")) as untuned:
        expected = untuned(text=["a", "b", "c"])["y"]
    assert (tokens, done.stderr) == (TOKENS, "")  # a model that loses its tuning warns
    np.testing.assert_allclose(json.loads(scores), expected, rtol=1e-5, atol=1e-6)
    assert any("cpu_plugin" in line for line in rest)
    return rest


def listing(jar, kind="base"):
    with zipfile.ZipFile(jar) as opened:
        (name,) = (name for name in opened.namelist() if name.endswith(f"/{kind}.txt"))
        return opened.read(name).decode()


def lines(jar, word, kind="base"):
    every = listing(jar, kind).splitlines()
    return [line.split(" ", 1)[1] for line in every if line.startswith(f"{word} ")]


def small(path, files, kind="base"):
    """Writes a jar whose layer has these files, and returns the layer's name."""
    content = {name: [data] for name, data in files.items()}
    facts = ["executable bin/python"] if "bin/python" in files else []
    layer = Layer(kind, (2, 28), facts, [Component("test", "1", content, [])])
    with zipfile.ZipFile(path, "w") as jar, ThreadPoolExecutor(2) as pool:
        layer.write(jar, pool)
    return layer.name


def fat_jar(path, main, *jars, **resources):
    """Merges the jars with the tests' programs, as shading does. Each resource is a folder."""
    files = {k: v for jar in reversed(jars) for k, v in packs.entries(jar).items()}
    for name, folder in {"": programs(), **resources}.items():
        found = (file for file in folder.rglob("*") if file.is_file())
        files |= {str(name / file.relative_to(folder)): file.read_bytes() for file in found}
    files["META-INF/MANIFEST.MF"] = f"Main-Class: {main}\nEnable-Native-Access: ALL-UNNAMED\n"
    return packs.write_jar(path, files)
