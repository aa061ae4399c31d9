"""Prints the reduced precisions that `gateway tune` tried, with their speed and accuracy."""

from collections.abc import Iterator

from gateway._tune.precision.choosing import Attempt
from gateway._tune.precision.scoring import HEADROOM, Score
from gateway._tune.precision.search import Findings


def _score(score: Score, unit: str) -> Iterator[str]:
    verdict = "passes" if score.passes else "fails"
    if not score.passes and score.loss <= score.gate.allowance:
        verdict = f"uses over {HEADROOM:.0%} of the allowance, and so fails"
    yield f"  {score}: {verdict} the gate of {score.gate.value:g}"
    if score.worst:
        moved = " places" * (score.gate.metric == "rank")
        yield f"    worst: {', '.join(f'{unit} {n} ({own:.5g}{moved})' for n, own in score.worst)}"


def _attempt(attempt: Attempt, findings: Findings, unit: str) -> Iterator[str]:
    yield f"\n{attempt.name}" + f": rejected, since {attempt.rejection}" * bool(attempt.rejection)
    for request, timing in attempt.timings.items():
        milliseconds = 1000 * timing.untuned_seconds / timing.speed
        yield (
            f"  {timing.speed:.2f}x the speed of float32, {milliseconds:.4g} ms a call, on "
            f"{request.label}" + ": chosen" * (findings.chosen[request] is attempt)
        )
    for score in attempt.scores:
        yield from _score(score, unit)


def lines(findings: Findings, unit: str) -> Iterator[str]:
    """Samples are numbered by the `unit`."""
    for attempt in findings.attempts:
        yield from _attempt(attempt, findings, unit)


def conclusion(findings: Findings) -> str:
    if findings.used:
        return (
            f"It runs in {' and '.join(each.precision for each in findings.used)} where that was "
            "chosen. There it passed your gates, and fails on the same inputs as TensorFlow."
        )
    if any(each.passes for each in findings.attempts):
        return "It stays in float32, since no reduced precision that passed your gates was faster."
    if all(each.rejection for each in findings.attempts):
        why = findings.obstacle or "each reduced precision was rejected"
        return f"It stays in float32, since {why}."
    return "It stays in float32, since no reduced precision passed."
