"""Holds one model in a child process, and does with it what the parent asks."""

import contextlib
import resource
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

from gateway._errors import GatewayError, Reason
from gateway._load import loader
from gateway._load.options import Options
from gateway._load.tuned import calls
from gateway._load.tuned.calls import Answer, Call

_WARM_UP_CALLS = 20  # enough for the signature to choose its thread
_PROBE_BYTES = 2 << 30


@contextlib.contextmanager
def _limited_memory() -> Iterator[None]:
    """A huge number in a probe may be taken for a size, which must not exhaust the machine."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    if before[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (2 * used + _PROBE_BYTES, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


class Child:
    """Has the methods that the parent may call."""

    def load(self, folder: Path, options: Options) -> None:
        try:
            self._ref, self._plan = loader.load(folder, options)
        except GatewayError as error:
            if error.reason is Reason.NOT_TUNED and error.__context__:
                raise error.__context__ from None  # the advice to tune again is no use here
            raise

    def unload(self) -> None:
        self._ref.close()

    def answer(self, call: Call) -> Answer:
        return calls.answer(self._ref, self._plan, call)

    def partition_counts(self) -> list[tuple[int, int]]:
        return self._ref.partition_counts()

    def probe(self, call: Call) -> Answer:
        with _limited_memory():
            return self.answer(call)

    def _sample(self, seconds: float, most: float = float("inf")) -> list[float]:
        times: list[float] = []
        end = time.perf_counter() + seconds
        while not times or (time.perf_counter() < end and len(times) < most):
            start = time.perf_counter()
            for prepared in self._timed:
                self._ref.warm(*prepared)
            times.append((time.perf_counter() - start) / len(self._timed))
        return times

    def warm(self, timed: Sequence[Call], seconds: float) -> None:
        """Makes these the calls that are timed. Their mean counts as the time of one call."""
        self._timed = [calls.prepared(self._ref, call) for call in timed]
        self._sample(seconds, _WARM_UP_CALLS)

    def time(self, seconds: float, threads: int) -> float:
        """Returns the median call's time, over the number of threads."""
        if threads == 1:
            return statistics.median(self._sample(seconds))
        with ThreadPoolExecutor(threads) as pool:
            runs = [pool.submit(self._sample, seconds) for _ in range(threads)]
        return statistics.median(each for run in runs for each in run.result()) / threads


def serve(child: object = None) -> None:
    child = child or Child()
    with Connection(int(sys.argv[1])) as parent, contextlib.suppress(EOFError):
        while True:
            method, arguments = parent.recv()
            try:
                parent.send((getattr(child, method)(*arguments), None))
            except GatewayError as error:
                parent.send((str(error), error.code))
