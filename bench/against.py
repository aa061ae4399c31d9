"""Times a small call from Java here and in another installation, to show what a change has cost."""

import argparse
import contextlib
import statistics
import sys

from bench import figures, processes
from bench.turns import TURN, WARM_UP

PROCESSES, ROUNDS = 6, 15


def _pairs(sides: list[list[object]]) -> list[list[float]]:
    """Starts a JVM for each side, and returns their median times in each round of short turns."""
    work = processes.MODELS / "half_plus_two-1"
    with contextlib.ExitStack() as stack:
        asks = [stack.enter_context(processes.waiting(side)) for side in sides]
        for ask in asks:
            ask(1, 3 * WARM_UP, work)
        return [[ask(1, TURN, work)["median"] for ask in asks] for _ in range(ROUNDS)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-against OTHER=...", description=__doc__)
    parser.add_argument("python", help="the Python of an environment with another build in it")
    sides = []
    for python in (sys.executable, parser.parse_args().python):
        jar = processes.run(python, "-P", "-m", "gateway", "classpath").strip()
        sides.append(processes.java("calls", "gateway", jar=jar, **{"gateway.python": python}))
    processes.export_models()
    pairs = []
    # The JIT compiler treats each JVM differently, so there are several. Each side leads in half.
    for number in range(PROCESSES):
        order = -1 if number % 2 else 1
        pairs += [pair[::order] for pair in _pairs(sides[::order])]
    ratio = figures.Ratio.of(*zip(*pairs, strict=True))
    here, other = map(statistics.median, zip(*pairs, strict=True))
    print(f"x / 2 + 2 takes {here:.2f} µs here, and {other:.2f} µs in the other installation.")
    print(f"Median of {len(pairs)} paired ratios, and their quartiles: {ratio:.3f}")


main()
