"""A clock that jumps over every pause, so that runs keep their real pace and take no real time."""

import sys
import threading
import time
from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

from gr_pipeline.ledger.source import conventions_of
from gr_pipeline.net.http import Deadline
from gr_pipeline.net.stop_signal import StopSignal

_LOADED_ON_FIRST_USE = (
    "sources.maharashtra.portal",
    "holders.wayback.client",
    "holders.hub.client",
    "holders.hub.commit",
)
_ON_REAL_TIME = ("gr_pipeline.sandbox", "gr_pipeline.text", "gr_pipeline.net.http")


class SimulatedTime:
    """Time stands still while a request is under way. Then the sleeper who is due first moves it on."""

    def __init__(self, start):
        self._start, self._seconds = start, 0.0
        self._changed, self._wake_times, self._requests = threading.Condition(), [], 0

    def install(self, monkeypatch):
        for name in _LOADED_ON_FIRST_USE:
            import_module(f"gr_pipeline.{name}")
        ours = SimpleNamespace(**vars(time) | {"monotonic": self.monotonic, "sleep": self._poll})
        for name, module in list(sys.modules.items()):
            is_product = name.startswith("gr_pipeline.") and not name.startswith(_ON_REAL_TIME)
            if is_product and vars(module).get("time") is time:
                monkeypatch.setattr(module, "time", ours)
        impatient = SimpleNamespace(**vars(time) | {"sleep": lambda _: None})
        monkeypatch.setattr("huggingface_hub.utils._http.time", impatient)
        wait_for = Deadline.wait_for

        def request(*arguments):
            self._count_request(+1)
            try:
                return wait_for(*arguments)
            finally:
                self._count_request(-1)

        def sleep(stop, seconds):
            stop.check()
            if seconds > 0:
                self._sleep(seconds)
                stop.check()

        monkeypatch.setattr(Deadline, "wait_for", request)
        monkeypatch.setattr(StopSignal, "sleep", sleep)

    def monotonic(self):
        return self._seconds

    def now(self):
        return self._start + timedelta(seconds=int(self._seconds))

    def skip_to(self, moment):
        """Between jobs, once the last one's threads have ended. Time never goes back."""
        with self._changed:
            self._changed.wait_for(lambda: not (self._requests or self._wake_times))
            self._seconds = max(self._seconds, (moment - self._start).total_seconds())

    def _sleep(self, seconds):
        with self._changed:
            self._wake_times.append(due := self._seconds + seconds + 1e-6)  # rounding must not wake it early
            self._changed.wait_for(lambda: not self._requests and due == min(self._wake_times))
            self._seconds = max(self._seconds, due)
            self._wake_times.remove(due)
            self._changed.notify_all()

    def _poll(self, seconds):
        """For a thread that waits for the others, and must not run ahead of them."""
        time.sleep(seconds / 5)
        with self._changed:
            self._seconds += seconds

    def _count_request(self, change):
        with self._changed:
            self._requests += change
            if not self._requests:
                self._changed.notify_all()


class RunnerClock:
    """What a runner takes the time to be."""

    def __init__(self, true_time):
        self._true_time, self.error = true_time, timedelta()

    def now(self):
        return self._true_time.now() + self.error

    def today(self):
        return conventions_of().date_of(self.now())
