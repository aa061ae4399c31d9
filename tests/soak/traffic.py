"""Memory under changing shapes and many threads, as a ratio to that of quiet traffic."""

import statistics
import tempfile
from pathlib import Path

import numpy as np

from support import tuning
from support.models import model
from support.processes import java

PAIRS = 3
TWO_THREADS, MANY_THREADS, LARGEST_ALONE = (2, 1), (200, 1), (2, 500)  # threads, and fewest rows


def _megabytes(path, traffic, calls, onednn):
    env = {"TF_ENABLE_ONEDNN_OPTS": onednn}
    return int(java("Traffic", path, *traffic, calls, flags=["-Xmx128m"], env=env).stdout) / 1024


def _refs(title, path, sides, limit, calls, onednn):
    pairs = [[_megabytes(path, side, calls, onednn) for side in sides] for _ in range(PAIRS)]
    ratios = [busy / quiet for busy, quiet in pairs]
    ratio, (busy, quiet) = (
        statistics.median(ratios),
        map(statistics.median, zip(*pairs, strict=True)),
    )
    print(
        f"{'ok' if ratio <= limit else 'FAILED'}: {title}, oneDNN {'on' if onednn else 'off'}: "
        f"{busy:.0f} MB over {quiet:.0f}, {ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f}; "
        f"limit {limit})",
        flush=True,
    )
    return ratio <= limit


def results(calls):
    threads, shapes = ((MANY_THREADS, TWO_THREADS), 1.25), ((TWO_THREADS, LARGEST_ALONE), 1.5)
    ranker, attention = model("traffic/ranker"), model("traffic/attention")
    with tempfile.TemporaryDirectory() as folder:
        request = tuning.request({"x": np.ones((20, 64))})
        tuned = tuning.force("traffic/attention", Path(folder), [request], "engine")
        for onednn in (0, 1):
            yield _refs("ranker, 200 threads over 2", ranker, *threads, calls, onednn)
            yield _refs("attention, 500 shapes over 1", attention, *shapes, calls // 4, onednn)
        yield _refs("tuned attention, 200 threads over 2", tuned, *threads, calls // 4, 1)
        yield _refs("tuned attention, 500 shapes over 1", tuned, *shapes, calls // 4, 1)
