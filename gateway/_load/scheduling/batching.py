"""Plans batching: its settings, and the signatures that it applies to."""

import numbers
from dataclasses import replace
from pathlib import Path

from gateway._errors import GatewayError
from gateway._graph.graph import Graph
from gateway._load.options import Options
from gateway._load.plan import Batching, Plan
from gateway._load.scheduling import MOST, joining, parameters, whole
from gateway._tf import processors
from gateway._tf.protos import Message

_DEFAULT_ROWS = 32
_MOST_FILLED = 1 << 16  # rows
_LONGEST_DELAY = 3600  # seconds


def _delay_us(seconds: object, what: str) -> int:
    if not isinstance(seconds, numbers.Real) or not 0 <= float(seconds) <= _LONGEST_DELAY:
        raise GatewayError(f"{what} must lie between zero and an hour, and is {seconds!r} s.")
    return round(float(seconds) * 1e6)


def _from_file(given: Message, plan: Plan) -> tuple[Batching, int]:
    """Returns the settings, and how many batches may be pending, or zero."""
    where = f'in the {parameters.FILE} of model "{plan.name}"'

    def count(field: str, default: int) -> int:
        return (
            whole(getattr(given, field).value, f"{field} {where}")
            if given.HasField(field)
            else default
        )

    sizes = sorted({whole(size, f"A batch size {where}") for size in given.allowed_batch_sizes})
    if sizes and sizes[-1] > _MOST_FILLED:
        raise GatewayError(f"An allowed batch size {where} is over {_MOST_FILLED}. Lower it.")
    rows = count("max_batch_size", max(sizes, default=_DEFAULT_ROWS))
    if given.enable_large_batch_splitting.value:
        rows = count("max_execution_batch_size", rows)
    batching = Batching(
        most_rows=rows,
        delay_us=_delay_us(given.batch_timeout_micros.value / 1e6, f"The timeout {where}"),
        pads=given.pad_variable_length_inputs,
        sizes=tuple(sizes),
        width=min(count("num_batch_threads", plan.width), plan.width),
    )
    queued = count("max_enqueued_batches", 0)
    return batching, queued and queued + batching.width


def planned(plan: Plan, graph: Graph, options: Options, threads: int) -> Plan:
    given = parameters.read(Path(plan.directory), f'Model "{plan.name}"')
    batching, pending = _from_file(given, plan)
    if options.max_batch_size is not None:
        rows = whole(options.max_batch_size, "The size of a batch")
        sizes = tuple(size for size in batching.sizes if size <= rows)
        batching = replace(batching, most_rows=rows, sizes=sizes)
    if options.batch_delay is not None:
        batching = replace(batching, delay_us=_delay_us(options.batch_delay, "A batch's delay"))
    if options.batch_padding is not None:
        batching = replace(batching, pads=bool(options.batch_padding))
    count = processors.count()
    batching = replace(batching, abreast=min(max(count // (threads or count), 1), batching.width))
    joinings, measuring = joining.planned(plan, graph, is_vouched=options.assume_independent_rows)
    return replace(
        plan,
        joinings=joinings,
        measuring=measuring,
        batching=batching,
        max_pending=plan.max_pending or min(pending * batching.most_rows, MOST),
    )
