"""Exports, tunes and times the text models, and writes their tables into docs/performance.md."""

from bench import processes, report, steps
from bench.text import measuring, tables
from bench.text.measuring import FOLDER, TITLES


def main() -> None:
    results = steps.run("bench-text", TITLES, measuring.export, measuring.STEPS, FOLDER)
    made = tables.of(results)
    print("\n\n".join(made.values()))
    report.insert(made, processes.ROOT / "docs/performance.md")


main()
