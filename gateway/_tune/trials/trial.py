"""Starts and stops a child process that holds a model under one plan."""

import multiprocessing
import subprocess
from pathlib import Path
from typing import Any, Self

from gateway._errors import GatewayError, StatusCode
from gateway._files import children
from gateway._load.options import Options


class EndedError(GatewayError):
    """Says that the child has crashed, or has been stopped for taking too long."""


class Trial:
    """Passes calls to a `child.Child`, which is started when it is first needed.

    Another `module` may serve them in its place.
    """

    def __init__(
        self,
        folder: Path,
        options: Options,
        patience: float | None,
        module: str = "gateway._tune.trials.child",
    ) -> None:
        self._folder, self._options, self._module = folder, options, module
        self.patience = patience
        """The child has so many seconds for each thing that is asked of it."""
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def _start(self) -> subprocess.Popen[bytes]:
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            return subprocess.Popen(
                [*children.command(f"{self._module}:serve"), str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )

    def ask(self, method: str, *arguments: object, patience: float | None = None) -> Any:
        """Raises what the method raises, or EndedError."""
        if self._process is None:
            self._process = self._start()
            self.ask("load", self._folder, self._options)
        process, patience = self._process, patience or self.patience
        try:
            self._pipe.send((method, arguments))
            if not self._pipe.poll(patience):
                self.close()
                raise EndedError(f"it took over {patience:.0f} s", StatusCode.DEADLINE_EXCEEDED)
            result, code = self._pipe.recv()
        except (EOFError, OSError):
            status = process.wait()
            self.close()
            raise EndedError(f"it ended with status {status}", StatusCode.ABORTED) from None
        if code is not None:
            raise GatewayError(result, code)
        return result

    def reload(self) -> None:
        """Gives the model the state that it was saved with."""
        if self._process is not None:
            self.ask("unload")
            self.ask("load", self._folder, self._options)

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._pipe.close()
            self._process = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
