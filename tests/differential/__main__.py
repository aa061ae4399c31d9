"""Compares the gateway with TensorFlow's Python on generated models, for `make differential`."""

import argparse
import collections
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from differential.batches import outcomes

_BATCH = 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=2000, help="how many that Python can run")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    asked = parser.parse_args()
    verdicts, traits, seed = collections.Counter(), collections.Counter(), asked.first
    with ThreadPoolExecutor(asked.workers) as pool:
        while (left := asked.models - verdicts["same"] - verdicts["differs"]) > 0:
            seeds = range(seed, seed := seed + left)
            batches = [seeds[start : start + _BATCH] for start in range(0, left, _BATCH)]
            for batch in pool.map(outcomes, batches):
                for outcome in batch:
                    verdicts[outcome["verdict"]] += 1
                    traits.update(outcome["traits"] if outcome["verdict"] == "same" else ())
                    if outcome["verdict"] == "differs":
                        print(f"\nSeed {outcome['seed']}: {', '.join(outcome['traits'])}")
                        print(outcome["detail"])
                print(dict(verdicts), flush=True)
            if verdicts["python fails"] > 20 + asked.models:
                sys.exit("Python fails on most of the models, so the generator is broken.")
    print("The same, by trait:", ", ".join(f"{name} {n}" for name, n in traits.most_common()))
    sys.exit(verdicts["differs"] > 0)


main()
