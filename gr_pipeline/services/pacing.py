"""Waiting: between requests, after a refusal, and never past a signal or the time budget."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from gr_pipeline.domain.errors import Busy, Interrupted, StopStage

log = logging.getLogger(__name__)
T = TypeVar("T")

_HEARTBEAT = 0.1
_SLOWEST = 16  # times the usual interval
_LONGEST_HOLD = 3600
_PATIENCE = 5  # tries while a service says that it is busy


class StopSignal:
    """Tells every thread of a run when to stop."""

    def __init__(self) -> None:
        # A plain flag: a signal handler that took a lock could deadlock with the code it interrupts.
        self.cancelled = False
        self.deadline: float | None = None  # on the monotonic clock

    @property
    def out_of_time(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline

    @property
    def is_set(self) -> bool:
        return self.cancelled or self.out_of_time

    def cancel(self, *_signal: object) -> None:
        self.cancelled = True

    def check(self) -> None:
        if self.is_set:
            raise Interrupted

    def check_signal(self) -> None:
        """For work that must finish even when the time budget has ended."""
        if self.cancelled:
            raise Interrupted

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.check()
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, _HEARTBEAT))
            self.check()

    @contextmanager
    def during_run(self) -> Iterator[None]:
        """Let SIGINT and SIGTERM set the flag. Only the main thread can listen for them."""
        listening = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if listening else ()
        before = {number: signal.signal(number, self.cancel) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


class Pacer:
    """One rate limit, shared by all threads. `pace` multiplies each of its pauses."""

    def __init__(self, interval: float, pace: float, stop: StopSignal, within: "Pacer | None" = None) -> None:
        """A hold on the pacer that it is `within` keeps this one back too."""
        self.stop = stop
        self._within = within
        self._interval, self._pace = interval, pace
        self._slowdown = 1.0
        self._next = self._held_until = 0.0
        self._lock = threading.Lock()

    @property
    def is_held(self) -> bool:
        return time.monotonic() < self._free_at

    @property
    def _free_at(self) -> float:
        return max(self._held_until, self._within._free_at if self._within else 0.0)

    def wait(self) -> None:
        """Return when it is this thread's turn to send a request."""
        while True:
            self.stop.check()
            with self._lock:
                now = time.monotonic()
                left = max(self._next, self._free_at) - now
                if left <= 0:
                    self._next = now + self._interval * self._slowdown * self._pace
                    return
            self.stop.sleep(left)

    def pause(self, seconds: float) -> None:
        """Pause this thread alone."""
        self.stop.sleep(seconds * self._pace)

    def hold(self, seconds: float) -> None:
        """Keep every thread back, because the service asked for it."""
        if seconds > _LONGEST_HOLD:
            raise StopStage("come_back_later", f"the service asks for a pause of {seconds:,.0f} seconds")
        with self._lock:
            self._held_until = max(self._held_until, time.monotonic() + seconds * self._pace)

    def slow_down(self) -> None:
        self._slowdown = min(self._slowdown * 2, _SLOWEST)

    def recover(self) -> None:
        self._slowdown = max(self._slowdown / 2, 1)

    def patiently(self, request: Callable[[], T], *, doubling: bool = False) -> T:
        """Repeat `request` while the service says that it is busy, holding all threads in between."""

        def hold_back(state: RetryCallState) -> None:
            busy = state.outcome.exception() if state.outcome else None
            if isinstance(busy, Busy):
                seconds = busy.seconds * (2 ** (state.attempt_number - 1) if doubling else 1)
                log.info("The service is busy (%s); waiting %.0f s", busy, seconds)
                self.hold(min(seconds, max(busy.seconds, _LONGEST_HOLD)))

        def in_turn() -> T:
            self.wait()
            return request()

        policy = retry_if_exception_type(Busy)
        return Retrying(retry=policy, stop=stop_after_attempt(_PATIENCE), after=hold_back, reraise=True)(
            in_turn
        )
