"""`make soak`: memory over long runs and under traffic, and full heaps and exits many times."""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import traceback
from pathlib import Path

from soak import traffic
from support import exits, full_heap, tuning
from support.models import model
from support.paths import TESTS
from support.processes import java, run

AT_ONCE = 3  # exits, which spend much of their time waiting
SAMPLES = 20
WARM_UP = 5  # samples
MODELS = {"cycles": "basic/asset", "failures": "broken/cut_variables", "calls": "basic/shapes"}
LIMITS = {"cycles": 5000, "failures": 5000, "calls": 1}  # bytes of growth each


def _samples(language, work, count):
    """Each is (done, seconds, resident bytes, the anonymous ones among them, live handles)."""
    arguments = [work, model(MODELS[work]), count, SAMPLES]
    env = {"TF_CPP_MIN_LOG_LEVEL": 2, "PYTHONPATH": TESTS}  # each failing load logs a warning
    if language == "Python":
        done = run(sys.executable, "-m", "soak.work", *arguments, env=env, timeout=None)
    else:
        # A heap that is resident from the start, so that what grows is outside it.
        flags = ["-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch"]
        done = java("Soak", *arguments, flags=flags, env=env, timeout=None)
    return [list(map(float, line.split())) for line in done.stdout.splitlines()]


def _memory(language, work, count):
    *samples, last = _samples(language, work, count)
    print(f"\n{language}: {count:,} {work}\n{'done':>12}{'seconds':>10}{'MB':>10}{'anonymous':>12}")
    for done, seconds, resident, anonymous, _ in samples:
        print(f"{done:12,.0f}{seconds:10.1f}{resident / 1e6:10.1f}{anonymous / 1e6:12.1f}")
    done, _, *sizes, _ = zip(*samples[WARM_UP:], strict=True)
    # The kernel may drop the libraries' pages at any time, which would hide a leak in the total.
    growth = max(statistics.linear_regression(done, size).slope for size in sizes)
    handles = int(last[-1])
    passed = growth < LIMITS[work] and handles == 0
    verdict = "ok" if passed else "FAILED"
    print(f"{verdict}: {growth:.2f} bytes each (limit {LIMITS[work]}), {handles} handles left")
    return passed


def _fails(check, how, arguments):
    with tempfile.TemporaryDirectory() as folder:
        try:
            check(how, Path(folder), *arguments)
        except Exception:
            print(traceback.format_exc(), flush=True)
            return True
    return False


def _repeat(check, how, times, *arguments):
    failures = _fails(check, how, arguments)  # alone, since it builds what the others need
    with multiprocessing.get_context("fork").Pool(AT_ONCE) as pool:
        failures += sum(pool.starmap(_fails, [(check, how, arguments)] * (times - 1), chunksize=1))
    verdict = "FAILED" if failures else "ok"
    print(f"{verdict}: {check.__name__} {how}: {times - failures} of {times}", flush=True)
    return not failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=2000)
    parser.add_argument("--failures", type=int, default=2000)
    parser.add_argument("--calls", type=int, default=5_000_000)
    parser.add_argument("--traffic", type=int, default=10_000)
    parser.add_argument("--heaps", type=int, default=100)
    parser.add_argument("--exits", type=int, default=100)
    counts = vars(parser.parse_args())
    results = [
        _memory(language, work, counts[work])
        for language in ("Python", "Java")
        for work in MODELS
        if counts[work]
    ]
    if counts["traffic"]:
        print()
        results += traffic.results(counts["traffic"])
    if counts["heaps"]:
        print()
        results += [
            _repeat(full_heap.check_full_heap, how, counts["heaps"]) for how in full_heap.CHECKS
        ]
    if counts["exits"]:
        print()
        results += [_repeat(exits.check_java, how, counts["exits"]) for how in exits.JAVA]
        results += [_repeat(exits.check_python, how, counts["exits"]) for how in exits.PYTHON]
        results += [_repeat(exits.check_mid_call, how, counts["exits"]) for how in exits.MID_CALL]
        with tempfile.TemporaryDirectory() as folder:
            tuned = tuning.ranker(Path(folder))
            for language in "Java", "Python":
                results.append(_repeat(exits.check_engine, language, counts["exits"], tuned))
    sys.exit(0 if all(results) else 1)


main()
