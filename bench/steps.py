"""Runs those steps of a benchmark that the command line asks for, and keeps their results."""

import argparse
import json
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any


def run(
    target: str,
    models: Collection[str],
    export: Callable[[], None],
    steps: Mapping[str, Callable[[str], Any]],
    folder: Path,
) -> dict[str, Any]:
    """Returns the results by "MODEL.STEP", with those that earlier runs have left in the folder."""
    parser = argparse.ArgumentParser(prog=f"make {target} ARGS=...")
    parser.add_argument("--model", action="append", choices=models, help="by default all")
    parser.add_argument("--step", action="append", choices=[*steps, "none"], help="by default all")
    asked = parser.parse_args()
    export()
    folder.mkdir(exist_ok=True)
    for model in asked.model or models:
        for step in (step for step in steps if step in (asked.step or steps)):
            if found := steps[step](model):
                (folder / f"{model}.{step}.json").write_text(json.dumps(found))
    return {file.stem: json.loads(file.read_text()) for file in folder.glob("*.*.json")}
