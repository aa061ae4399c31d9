"""Times and traces one request, and says what to try next, for `gateway profile`."""

import statistics
import textwrap
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any, TypeVar

from gateway._api.model import Model
from gateway._api.trace import Trace
from gateway._backends.openvino import library
from gateway._predict import predict
from gateway._predict.inputs import as_arrays
from gateway._trace import timeline, totals
from gateway._trace.totals import shown

_T = TypeVar("_T")
_SECONDS = 1.0  # for each kind of call that is repeated
_LARGE_SHARE = 0.3
_SMALL_OP = 2_000  # nanoseconds, about what TensorFlow needs to run any
_DENSE = ("MatMul", "Conv", "Einsum", "BiasAdd", "Relu", "Tanh", "Sigmoid", "Softmax", "Erf")


@dataclass(frozen=True)
class Profile:
    """Holds what was measured. Times are in nanoseconds."""

    first: int | None
    with_lists: float | None
    """This is the time of a warm call whose inputs are lists, as the first one's are."""
    usual: list[int]
    """These are the times of warm calls with arrays, untraced."""
    trace: Trace
    """This is the one of median length."""
    is_tuned: bool


def _timed(call: Callable[[], _T], most: int) -> list[tuple[int, _T]]:
    """Repeats a call for a while, and at least once."""
    found, end = list[tuple[int, _T]](), time.monotonic() + _SECONDS
    while len(found) < most and (not found or time.monotonic() < end):
        start = time.perf_counter_ns()
        outcome = call()
        found.append((time.perf_counter_ns() - start, outcome))
    return found


def measure(model: Model, request: IO[bytes], key: str | None) -> Profile:
    signature, inputs = predict.call_of(model, request, key)
    plan = model._plan
    is_tuned = signature.key in plan.tuned
    if any(each.reaches_out or each.waits for each in plan.signatures if each.key == signature.key):
        return Profile(None, None, [], signature.trace(**inputs), is_tuned)

    def times(given: dict[str, Any], most: int) -> list[int]:
        def call() -> None:
            signature(**given)

        return [taken for taken, _ in _timed(call, most)]

    (first,) = times(inputs, 1)
    arrays = as_arrays(signature, inputs)
    times(arrays, 100)
    usual, with_lists = times(arrays, 1000), statistics.median(times(inputs, 100))
    traces = sorted(_timed(lambda: signature.trace(**arrays), 15), key=lambda each: each[0])
    return Profile(first, with_lists, usual, traces[(len(traces) - 1) // 2][1], is_tuned)


def _about_ops(profile: Profile, rows: list[totals.Row]) -> Iterator[str]:
    whole = max(sum(row.time for row in rows), 1)

    def share(counts: Callable[[totals.Row], bool]) -> float:
        return sum(row.time for row in rows if counts(row)) / whole

    marks = {row.mark for row in rows}
    if timeline.TABLE in marks:
        yield (
            "A table is filled again on every call. Build it outside the function, or export with "
            "gateway.export.save, which moves it out."
        )
    if timeline.DECLINED in marks:
        yield (
            "A backend declined these inputs, so TensorFlow ran its partition. Look for values "
            "that are not finite or are very large, or tune again with requests like this one."
        )
    dense = share(lambda row: any(word in row.op for word in _DENSE))
    if dense >= _LARGE_SHARE and not profile.is_tuned:
        needs = "" if library.find() else f" It needs OpenVINO. {library.how_to_add()}"
        yield f"Dense layers take {dense:.0%} of the ops' time. Try `gateway tune`.{needs}"
    elif share(lambda row: row.mark == timeline.PART) >= 0.5:
        yield (
            "Most of the ops' time is in a backend already. For more calls a second, try batching."
        )
    elif rows and not rows[0].mark and rows[0].time >= _LARGE_SHARE * whole and rows[0].time > 1e5:
        yield (
            f"{rows[0].op} takes {rows[0].time / whole:.0%} of the ops' time. Give it less to do, "
            "or move that work out of the call."
        )


def _advice(profile: Profile) -> Iterator[str]:
    read = profile.trace._timeline
    stages = totals.by_stage(read)
    usual = statistics.median(profile.usual) if profile.usual else read.time
    yield from _about_ops(profile, totals.by_type(read))
    if stages["converting inputs"] + stages["converting outputs"] > max(
        _LARGE_SHARE * read.time, 1e5
    ):
        yield (
            "Much of the time goes into converting values. Send or fetch fewer, and from Java use "
            "direct buffers for large tensors."
        )
    with_lists = profile.with_lists or usual
    if with_lists - usual > max(_LARGE_SHARE * with_lists, 1e5):
        yield (
            f"With lists for inputs, a call takes {shown(with_lists)}. Give arrays of each input's "
            "own type, as the calls above do."
        )
    if stages["ops"] < max(usual / 2, _SMALL_OP * len(read.ops)):
        cure = "" if profile.is_tuned else ", or try `gateway tune`"
        yield (
            "The ops are small beside the cost of running them. Send more rows in a call, or use "
            f"batching{cure}."
        )
    if profile.first and profile.first > 10 * with_lists + 1e7:
        yield (
            f"The first call took {shown(profile.first)}. To pay for that at load, export with "
            "examples, which are replayed as a warm-up."
        )


def describe(profile: Profile) -> Iterator[str]:
    if count := len(profile.usual):
        median = shown(statistics.median(profile.usual))
        yield f"A call takes {median}: the median of {count:,}, warm and untraced, from Python.\n"
    else:
        yield "The signature prints, writes a file or waits, so it was called only once, cold.\n"
    yield str(profile.trace)
    yield "\nTry next"
    nothing = (
        "No one thing stands out. Try `gateway tune`, which also times the settings of threads."
    )
    for advice in list(_advice(profile)) or [nothing]:
        yield from textwrap.wrap(advice, 100, initial_indent="  - ", subsequent_indent="    ")
