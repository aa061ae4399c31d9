"""Reads the options of a load, as SavedModelBundle.java writes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gateway._java import wire
from gateway._java.wire import Record
from gateway._load.options import Options

if TYPE_CHECKING:
    from gateway._ops.packs.pack import Pack


@dataclass
class Classpath:
    """Holds what Java last said of the op packs on its classpath."""

    entries: list[Record]

    def packs(self) -> Sequence["Pack"]:
        if not self.entries:
            return ()  # without the time that the imports take
        from gateway._java.packs import on_classpath

        return on_classpath(self.entries)


def read(given: Record, classpath: Classpath) -> Options:
    is_read_only = wire.as_flag(given["read_only_warm_up"])
    return Options(
        tags=given["tags"],
        libraries=given["libraries"],
        allow_model_libraries=wire.as_flag(given["allow_model_libraries"]),
        config=wire.as_bytes(given["config"]),
        run_options=wire.as_bytes(given["run_options"]),
        wants_meta_graph=wire.as_flag(given["wants_meta_graph"]),
        find_packs=classpath.packs,
        run_on=given["run_on"],
        warm_up=wire.as_flag(given["warm_up"]) and ("read_only" if is_read_only else "all"),
        max_pending=int(given["max_pending"]) if "max_pending" in given else None,
        batching="batching" in given,
        max_batch_size=int(given["max_batch_size"]) if "max_batch_size" in given else None,
        batch_delay=float(given["batch_delay"]) if "batch_delay" in given else None,
        batch_padding="batch_padding" in given or None,
        assume_independent_rows="assume_independent_rows" in given,
        load_timeout=float(given["load_timeout"]) if "load_timeout" in given else None,
    )
