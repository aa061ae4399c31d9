"""Measures models inside a busy service: many callers, overload, and one model beside another."""

import contextlib
from collections.abc import Callable
from typing import Any

from bench import processes, turns
from bench.figures import Rounds
from bench.processes import BUILD, MODELS, Row, java

CALLERS, TURN, ROUNDS = 32, 2.0, 7
DEADLINES = {"encoder": 100, "minilm": 500}  # in milliseconds, some sixty times a lone call
_TINY_RATE = 200

_Ask = Callable[..., Row]


def _start(stack: contextlib.ExitStack, work: str, **properties: Any) -> _Ask:
    """The heap is resident from the start, so that what grows is outside it."""
    program, _, *rest = java("busy", MODELS / work, MODELS / "half_plus_two-64", **properties)
    heap = "-Xms512m", "-Xmx512m", "-XX:+AlwaysPreTouch"
    return stack.enter_context(processes.waiting([program, *heap, *rest]))


def _named(ask: _Ask, contender: str) -> _Ask:
    return lambda *order: ask(contender, *order)


def _in_turn(asks: dict[str, _Ask], rounds: int, *order: object) -> Rounds:
    """Every other round goes backwards, and the first only warms up."""
    found: Rounds = {name: [] for name in asks}
    for number in range(rounds + 1):
        for name in list(asks)[:: -1 if number % 2 else 1]:
            found[name].append(asks[name](*order))
    return {name: rows[1:] for name, rows in found.items()}


def _overload(ask: _Ask, deadline: int, rounds: int) -> Rounds:
    found: Rounds = {"peak": [], "overload": []}
    for _ in range(rounds + 1):
        found["peak"].append(peak := ask("closed", CALLERS, TURN))
        found["overload"].append(ask("limited", 3 * peak["rate"], 2 * TURN, deadline))
    return {name: rows[1:] for name, rows in found.items()}


def _model(model: str, rounds: int) -> dict[str, Any]:
    tuned, work = BUILD / "tuned" / model, f"{model}-16"
    turns.tune(model, tuned)
    with contextlib.ExitStack() as stack:
        untuned, onnx = _start(stack, work), MODELS / f"{model}.onnx"
        asks = {
            "plain": _named(untuned, "plain"),
            "batched": _named(untuned, "batched"),
            "tuned": _named(_start(stack, work, model=tuned), "batched"),
        }
        for each in "all-threads", "one-thread":
            asks[f"onnx {each}"] = _named(_start(stack, work, onnx=onnx), f"onnx+{each}")
        crowd = _in_turn(asks, rounds, "closed", CALLERS, TURN)
        rates = {name: sorted(row["rate"] for row in crowd[name])[rounds // 2] for name in asks}
        print(model, ", ".join(f"{name} {rate:.0f}/s" for name, rate in rates.items()), flush=True)
        best = max((name for name in asks if "onnx" in name), key=rates.__getitem__)
        rivals, ours = ("tuned", best), ("plain", "batched")
        return {
            "crowd": {name: crowd[name] for name in (*ours, *rivals)},
            "open": _in_turn({n: asks[n] for n in rivals}, rounds, "open", 0.8 * rates[best], TURN),
            "alone": _in_turn({n: asks[n] for n in ours}, 3 * rounds, "closed", 1, TURN / 8),
            "overload": {
                n: _overload(asks[n], DEADLINES[model], rounds) for n in ("plain", "tuned")
            },
            "beside": _in_turn({n: asks[n] for n in ours}, rounds, "beside", _TINY_RATE, TURN),
        }


def busy(quick: bool) -> dict[str, Any]:
    rounds = 3 if quick else ROUNDS
    found = {model: _model(model, rounds) for model in DEADLINES}
    with contextlib.ExitStack() as stack:
        tiny = _start(stack, "half_plus_two-64")
        asks = {name: _named(tiny, name) for name in ("plain", "batched")}
        found["half_plus_two"] = {"alone": _in_turn(asks, 3 * rounds, "closed", 1, TURN / 8)}
    return found
