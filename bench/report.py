"""Writes the results as Markdown tables, each with a marked place in docs/performance.md."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from bench import targets
from bench.figures import TITLES, Calls

_CONTENDERS = {
    "java": "Java",
    "java tuned": "Java, tuned",
    "java 2.18": "Java on 2.18",
    "tfjava defaults": "TF Java",
    "tfjava": "TF Java, best",
    "floor": "floor",
    "python": "Python",
    "tensorflow": "TF Python",
}


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _table(head: Sequence[str], rows: Iterable[Sequence[str | float]]) -> str:
    cells = ([c if isinstance(c, str) else _number(c) for c in row] for row in rows)
    rule = ["---", *["--:"] * (len(head) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in (head, rule, *cells))


def _targets(results: dict[str, Any]) -> str:
    return _table(
        ["", "measured", "target", ""],
        (
            [
                target.what,
                f"{_number(target.measured)}{target.unit}",
                f"{'≤' if target.at_most else '≥'} {target.bound:g}{target.unit}",
                "met" if target.is_met else "**missed**",
            ]
            for target in targets.of(results)
        ),
    )


def _calls(rows: Any) -> dict[str, str]:
    calls = Calls(rows)

    def grid(cell: Callable[..., str | float], contenders: Sequence[str]) -> str:
        return _table(
            ["model, batch", *(_CONTENDERS[name] for name in contenders)],
            (
                [
                    f"{TITLES[work[0]]}, {work[1]}",
                    *(cell(name, *work) if calls.row(name, *work) else "" for name in contenders),
                ]
                for work in calls.workloads()
            ),
        )

    def field(key: str) -> Callable[..., float]:
        return lambda *case: (calls.row(*case) or {})[key]

    def rates(name: str, model: str, batch: int) -> str:
        return " / ".join(_number(calls.per_second(name, model, batch, n)) for n in (1, 2))

    main = [name for name in _CONTENDERS if name not in ("java tuned", "java 2.18")]
    return {
        "median": grid(field("median"), list(_CONTENDERS)),
        "p99": grid(field("p99"), main),
        "throughput": grid(rates, main),
        "allocation": grid(field("allocated"), ["java", "tfjava defaults"]),
    }


def _pairs(models: Any, names: dict[str, str], keys: Sequence[str]) -> str:
    return _table(
        ["model", *names.values()],
        (
            [
                TITLES.get(model, model),
                *(" / ".join(_number(runs[name][key]) for key in keys) for name in names),
            ]
            for model, runs in models.items()
        ),
    )


def _first(models: Any) -> dict[str, str]:
    names = {"java": "Java", "tfjava": "TF Java", "python": "Python", "tensorflow": "TF Python"}
    return {"first": _pairs(models, names, ("seconds", "megabytes"))}


def _load(models: Any) -> dict[str, str]:
    return {
        "load": _pairs(models, {"gateway": "gateway", "floor": "floor"}, ("seconds", "megabytes"))
    }


def _warm_up(models: Any) -> dict[str, str]:
    names = {
        f"{language.lower()} {state}": f"{language}, {word}"
        for language in ("Java", "Python")
        for state, word in (("on", "warmed"), ("off", "cold"))
    }
    return {"warm-up": _pairs(models, names, ("fresh", "first", "steady"))}


def _copies(times: Any) -> dict[str, str]:
    cases = [
        ("100 MB, Java", "java", "floats", "floatsCopied"),
        (
            "100 MB, Java, a direct buffer in and an array given",
            "java",
            "floatsInPlace",
            "floatsCopied",
        ),
        ("100 MB, Python", "python", "floats", "floatsCopied"),
        ("a million strings, Java", "java", "strings", "stringsCopied"),
        ("a million strings, Python", "python", "strings", "stringsCopied"),
    ]
    rows = (
        (
            what,
            *(times[side][key] / 1e3 for key in keys),
            times[side][keys[0]] / times[side][keys[1]],
        )
        for what, side, *keys in cases
    )
    return {"copies": _table(["in and out", "a call, ms", "two plain copies, ms", "ratio"], rows)}


def _spark(figures: Any) -> dict[str, str]:
    runs = [
        (f"{TITLES[model]}, {side}", each["rows"], each[side])
        for model, each in figures["throughput"].items()
        for side in ("predict_batch_udf", "gateway")
    ]
    runs.append(("dense network, gateway", figures["memory"][-1]["rows"], figures["memory"][-1]))
    rows = ((what, n, r["seconds"], r["rows_per_second"], r["peak_mb"]) for what, n, r in runs)
    return {"spark": _table(["job", "rows", "seconds", "rows a second", "peak MB"], rows)}


def tables(results: dict[str, Any]) -> dict[str, str]:
    found: dict[str, str] = {}
    for section in (_calls, _first, _load, _warm_up, _copies, _spark):
        if (name := section.__name__.removeprefix("_")) in results:
            found |= section(results[name])
    return found | {"targets": _targets(results)}


def insert(made: dict[str, str], page: Path) -> None:
    """Puts each table in place of the one under the comment that has its name."""
    place = re.compile(r"<!-- ([\w-]+) -->\n(?:\|.*\n)*")
    page.write_text(place.sub(lambda m: f"<!-- {m[1]} -->\n{made[m[1]]}\n", page.read_text()))
