"""Gives a watcher its turns, for a watch that Python began."""

import atexit
import threading

from gateway._load.watch.watcher import Watcher


class Poller:
    """Runs one watcher on a daemon thread of its own.

    It has no hold on the model. The thread ends when the last hold has gone, or at exit.
    """

    def __init__(self, watcher: Watcher, interval: float) -> None:
        self._watcher = watcher
        self._interval = min(interval, threading.TIMEOUT_MAX)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="gateway-watch", daemon=True)
        atexit.register(self._stop)  # so that TensorFlow is not torn down under a load
        self._thread.start()

    def _run(self) -> None:
        while not self._stopped.wait(self._interval) and self._watcher.is_held():
            if self._watcher.poll():
                self._watcher.advance()
        atexit.unregister(self._stop)

    def _stop(self) -> None:
        self._stopped.set()
        if self._thread is not threading.current_thread():  # a log handler may close the model
            self._thread.join()

    def stop_unless_held(self) -> None:
        """Ends the thread and waits for it, unless somebody else still has a hold on the model."""
        if not self._watcher.is_held():
            self._stop()
