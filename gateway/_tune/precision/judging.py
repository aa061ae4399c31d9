"""Runs a plan on the samples that calibration did not see, and scores its answers."""

import time
from collections import defaultdict
from typing import NamedTuple

from gateway._errors import GatewayError
from gateway._load.tuned import comparing
from gateway._tune.precision.samples import SampleSet
from gateway._tune.precision.scoring import Score, Tally
from gateway._tune.trials.trial import Trial

_PATIENCE = 10  # seconds, after which a plan that has failed is not measured further


class Result(NamedTuple):
    """Says how one signature did."""

    scores: list[Score]
    differences: dict[str, float]
    """This has each changed output's largest difference, as `comparing` defines that."""


def _declined(trial: Trial) -> int:
    return sum(declined for _, declined in trial.ask("partition_counts"))


def judge(trial: Trial, samples: SampleSet) -> Result:
    tallies = [(Tally(gate), samples.changed[gate.output]) for gate in samples.gates]
    total = sum(len(each.numbers) for each in samples.judged)
    differences = defaultdict[str, float](float)
    end, unjudged = time.monotonic() + _PATIENCE, 0
    for batch in samples.judged:
        before = _declined(trial)
        got = trial.ask("answer", batch.request.call)
        unjudged += len(batch.numbers) * (_declined(trial) > before)
        for tally, spec in tallies:
            sides = (batch.rows_of(answer, spec) for answer in (got, batch.answer))
            for row in zip(batch.numbers, *sides, strict=True):
                tally.add(*row)
            found = comparing.difference(got, batch.answer, {}, spec.name)
            differences[spec.name] = max(differences[spec.name], found)
        if time.monotonic() > end and any(tally.is_lost(total) for tally, _ in tallies):
            break
    if 2 * unjudged > total:
        raise GatewayError("a partition left most samples to TensorFlow, so they did not judge it")
    return Result([tally.score() for tally, _ in tallies], dict(differences))
