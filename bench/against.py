"""Times a small call here and in another installation, to show what a change has cost."""

import argparse
import statistics
import sys

from bench import figures, processes, turns

PROCESSES = 12


def _from_java(python: str) -> list[object]:
    jar = processes.run(python, "-P", "-m", "gateway", "classpath").strip()
    return processes.java("calls", "gateway", jar=jar, **{"gateway.python": python})


def _from_python(python: str) -> list[object]:
    """Names the script by its path, or the other Python would import this checkout's package."""
    return [python, "-P", processes.ROOT / "bench" / "in_python.py", "calls", "gateway"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-against OTHER=...", description=__doc__)
    parser.add_argument("python", help="the Python of an environment with another build in it")
    pythons = sys.executable, parser.parse_args().python
    processes.export_models()
    for language, command in ("Java", _from_java), ("Python", _from_python):
        pairs = turns.paired(list(map(command, pythons)), "half_plus_two", PROCESSES)
        ratio = figures.Ratio.of(*zip(*pairs, strict=True))
        here, other = map(statistics.median, zip(*pairs, strict=True))
        print(f"From {language}, x / 2 + 2 takes {here:.2f} µs here, and {other:.2f} µs there.")
        print(f"Median of {len(pairs)} paired ratios, and their quartiles: {ratio:.3f}", flush=True)


main()
