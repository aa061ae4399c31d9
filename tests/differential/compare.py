"""SUITE SEED...: compares the gateway with Python on each seed's model, in lines of JSON."""

import importlib
import json
import logging
import random
import sys
import tempfile
import traceback
from pathlib import Path

from differential.recipe import PythonFailsError, python_doing


def outcome_of(suite, seed, folder):
    rng, recipe = random.Random(seed), None
    try:
        with python_doing("export"):
            recipe = suite.export(rng, folder)
        suite.compare(rng, folder, recipe)
        verdict, detail = "same", ""
    except PythonFailsError as error:
        verdict, detail = "python fails", str(error)
    except Exception:
        verdict, detail = "differs", traceback.format_exc(-1)
    traits = sorted(set(recipe.traits)) if recipe else []
    return {"seed": seed, "verdict": verdict, "traits": traits, "detail": detail}


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    name, *seeds = sys.argv[1:]
    for seed in seeds:
        with tempfile.TemporaryDirectory() as temporary:
            module = importlib.import_module(f"differential.{name}")
            print("\n" + json.dumps(outcome_of(module, int(seed), Path(temporary))), flush=True)
