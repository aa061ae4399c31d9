"""Gives a watcher its turns, for a watch that Python began. Poller.java is the twin."""

import atexit
import threading

from gateway._load.watch.watcher import Watcher


class Poller:
    def __init__(self, watcher: Watcher, interval: float) -> None:
        self._watcher = watcher
        self._interval = min(interval, threading.TIMEOUT_MAX)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="gateway-watch", daemon=True)
        atexit.register(self._stop)  # so that TensorFlow is not torn down under a load
        self._thread.start()

    def _run(self) -> None:
        while not self._stopped.wait(self._interval) and self._watcher.is_wanted():
            if self._watcher.poll():
                self._watcher.advance()
        atexit.unregister(self._stop)

    def _stop(self) -> None:
        self._stopped.set()
        if self._thread is not threading.current_thread():  # a log handler may close the model
            self._thread.join()

    def stop_if_unwanted(self) -> None:
        """Java may still hold the model."""
        if not self._watcher.is_wanted():
            self._stop()
