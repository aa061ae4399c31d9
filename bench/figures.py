"""Looks figures up in the rows of the section `calls`."""

from dataclasses import dataclass

from bench.processes import Row

TITLES = {
    "half_plus_two": "x / 2 + 2",
    "table": "lookup table",
    "dense": "dense network",
    "tokenizer": "tokenizer",
    "encoder": "encoder",
    "mobilenet": "MobileNetV2",
}


@dataclass(frozen=True)
class Calls:
    """Looks up the rows of the calls section, by contender and case."""

    rows: list[Row]

    def workloads(self) -> list[tuple[str, int]]:
        names = {row["workload"] for row in self.rows}
        return [(m, batch) for m in TITLES for batch in (1, 64) if f"{m}-{batch}" in names]

    def row(self, contender: str, model: str, batch: int = 1, threads: int = 1) -> Row | None:
        """Finds a row. For "tfjava" and "floor" it is their quickest setting for the case."""
        family = contender in ("tfjava", "floor")
        found = [
            row
            for row in self.rows
            if (row["contender"].split()[0] if family else row["contender"]) == contender
            and (row["workload"], row["threads"]) == (f"{model}-{batch}", threads)
        ]
        return min(found, key=lambda row: row["median" if threads == 1 else "mean"], default=None)

    def median(self, contender: str, model: str, batch: int = 1) -> float:
        row = self.row(contender, model, batch)
        assert row is not None
        return float(row["median"])

    def per_second(self, contender: str, model: str, batch: int, threads: int) -> float:
        row = self.row(contender, model, batch, threads)
        assert row is not None
        return threads * 1e6 / float(row["mean"])
