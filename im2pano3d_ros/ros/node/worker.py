"""A thread that does one job whenever there is something new for it."""

import logging
import time
from collections.abc import Callable
from threading import Event, Thread

_log = logging.getLogger(__name__)
_JOIN_TIMEOUT_S = 1.0
_FAILURE_SHOWN_S = 3.0


class Worker:
    """Runs `job` once for any number of wakes, and at most once in `period_s()`.

    An exception in the job does not end the thread: it shows in `failure`, and each kind is logged once.
    """

    def __init__(
        self, name: str, job: Callable[[], None], period_s: Callable[[], float] = lambda: 0.0
    ) -> None:
        self.failure = ""
        """Cleared by a run that goes well, once diagnostics have had time to show it."""
        self._name, self._job, self._period_s = name, job, period_s
        self._wanted, self._stopping = Event(), Event()
        self._failed_s = 0.0
        self._logged: set[type] = set()
        self._thread: Thread | None = None

    def start(self) -> None:
        if self._thread:
            self._thread.join()
        self._stopping.clear()
        self._thread = Thread(target=self._run, name=f"im2pano3d {self._name}", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._wanted.set()

    def stop(self) -> None:
        self._stopping.set()
        self._wanted.set()

    def join(self) -> None:
        """Wait for the job in hand, but not for one that hangs."""
        if self._thread:
            self._thread.join(_JOIN_TIMEOUT_S)

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._wanted.wait()
            self._wanted.clear()
            began = time.monotonic()
            if self._stopping.is_set():
                return
            self._attempt()
            # In short waits, so that a shorter period takes effect at once.
            while (left_s := began + self._period_s() - time.monotonic()) > 0:
                if self._stopping.wait(min(left_s, 0.5)):
                    return

    def _attempt(self) -> None:
        try:
            self._job()
        except Exception as error:
            summary = str(error).partition("\n")[0]
            self.failure = f"{self._name.capitalize()} failed with {type(error).__name__}: {summary}"
            self._failed_s = time.monotonic()
            if type(error) not in self._logged:
                self._logged.add(type(error))
                _log.exception(self.failure)
        else:
            if time.monotonic() - self._failed_s > _FAILURE_SHOWN_S:
                self.failure = ""
