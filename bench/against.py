"""Times a small call from Java here and in another installation, to show what a change has cost."""

import argparse
import statistics
import sys

from bench import figures, processes, turns

PROCESSES = 6


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-against OTHER=...", description=__doc__)
    parser.add_argument("python", help="the Python of an environment with another build in it")
    sides = []
    for python in (sys.executable, parser.parse_args().python):
        jar = processes.run(python, "-P", "-m", "gateway", "classpath").strip()
        sides.append(processes.java("calls", "gateway", jar=jar, **{"gateway.python": python}))
    processes.export_models()
    pairs = turns.paired(sides, "half_plus_two", PROCESSES)
    ratio = figures.Ratio.of(*zip(*pairs, strict=True))
    here, other = map(statistics.median, zip(*pairs, strict=True))
    print(f"x / 2 + 2 takes {here:.2f} µs here, and {other:.2f} µs in the other installation.")
    print(f"Median of {len(pairs)} paired ratios, and their quartiles: {ratio:.3f}")


main()
