"""Compares the gateway with TensorFlow's Python on generated models, for `make differential`."""

import argparse
import collections
import functools
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from differential.batches import outcomes

MODELS = {"loaded": 2000, "tuned": 1000, "batched": 1000, "padded": 500, "axes": 200}
_BATCH = 100


def differences(suite, models, seed, pool):
    verdicts, traits = collections.Counter(), collections.Counter()
    while (left := models - verdicts["same"] - verdicts["differs"]) > 0:
        seeds = range(seed, seed := seed + left)
        batches = [seeds[start : start + _BATCH] for start in range(0, left, _BATCH)]
        for batch in pool.map(functools.partial(outcomes, suite), batches):
            for outcome in batch:
                verdicts[outcome["verdict"]] += 1
                traits.update(outcome["traits"] if outcome["verdict"] == "same" else ())
                if outcome["verdict"] == "differs":
                    print(f"\nSeed {outcome['seed']}: {', '.join(outcome['traits'])}")
                    print(outcome["detail"])
            print(suite, dict(verdicts), flush=True)
        if verdicts["python fails"] > 20 + models:
            sys.exit("Python fails on most of the models, so the generator is broken.")
    print("The same, by trait:", ", ".join(f"{name} {n}" for name, n in traits.most_common()))
    return verdicts["differs"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=MODELS, help="by default all")
    parser.add_argument("--models", type=int, help="how many that Python can run, for each suite")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    asked = parser.parse_args()
    with ThreadPoolExecutor(asked.workers) as pool:
        found = [
            differences(s, asked.models or MODELS[s], asked.first, pool)
            for s in asked.suite or MODELS
        ]
    sys.exit(any(found))


main()
