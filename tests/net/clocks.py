"""Clocks that a test moves itself, so that no result depends on the machine's speed."""

import time
from types import SimpleNamespace

from gr_pipeline.net.stop_signal import StopSignal


class SkippingClock:
    """The monotonic clock of the whole process, which runs as usual and can also skip ahead."""

    def __init__(self, monkeypatch):
        self.skipped, real = 0, time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: real() + self.skipped)

    def skip(self, seconds):
        self.skipped += seconds


class PacingClock:
    """The clock of the rate limits. It stands still, and a pause moves it on at once."""

    def __init__(self, monkeypatch):
        self.now = 0.0
        monkeypatch.setattr("gr_pipeline.net.pacing.time", SimpleNamespace(monotonic=lambda: self.now))
        monkeypatch.setattr(StopSignal, "sleep", lambda _stop, seconds: self._pass(seconds))

    def _pass(self, seconds):
        self.now += max(seconds, 0)

    def times_of(self, service, route):
        """A list that gains the time of each such request."""
        times = []
        service.on(route, lambda _: times.append(self.now))
        return times
