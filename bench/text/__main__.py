"""Exports, tunes and times the text models, and writes their tables into docs/performance.md."""

import argparse
import json

from bench import processes, report
from bench.text import measuring, tables
from bench.text.measuring import FOLDER, TITLES


def main() -> None:
    steps = measuring.STEPS
    parser = argparse.ArgumentParser(prog="make bench-text ARGS=...", description=__doc__)
    parser.add_argument("--model", action="append", choices=TITLES, help="by default all")
    parser.add_argument("--step", action="append", choices=[*steps, "none"], help="by default all")
    asked = parser.parse_args()
    measuring.export()
    for model in asked.model or TITLES:
        for step in (step for step in steps if step in (asked.step or steps)):
            if found := steps[step](model):
                (FOLDER / f"{model}.{step}.json").write_text(json.dumps(found))
    results = {file.stem: json.loads(file.read_text()) for file in FOLDER.glob("*.*.json")}
    made = tables.of(results)
    print("\n\n".join(made.values()))
    report.insert(made, processes.ROOT / "docs/performance.md")


main()
