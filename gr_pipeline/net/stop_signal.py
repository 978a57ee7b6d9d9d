"""Stopping a run: on a signal, on `Context.cancel()`, or when its time budget ends."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from gr_pipeline.errors import Interrupted

T = TypeVar("T")
HEARTBEAT = 0.05
_GRACE_AFTER_SIGNAL = 0.5
_SHORTEST_GRACE, _LONGEST_GRACE = 2.0, 60.0  # after the budget; between them, a tenth of it
_worker = threading.local()


class Work(Future[T]):
    """A call in a daemon thread, which unlike a pool's worker cannot hold up the program's exit."""

    is_abandoned = False  # nobody waits for it, so it stops at its next check, also during a later run

    def __init__(self, call: Callable[[], T]) -> None:
        super().__init__()
        threading.Thread(target=copy_context().run, args=(self._run, call), daemon=True).start()

    def _run(self, call: Callable[[], T]) -> None:
        _worker.work = self
        try:
            self.set_result(call())
        except BaseException as error:
            self.set_exception(error)


class StopSignal:
    """Tells every thread of a run when to stop."""

    def __init__(self) -> None:
        # A plain flag: a signal handler that took a lock could deadlock with the code it interrupts.
        self.cancelled = False
        self.deadline: float | None = None  # on the monotonic clock
        self._budget = 0.0
        self._depth = 0

    @property
    def grace(self) -> float:
        """The seconds that work under way, such as an upload, may still take once the run must stop."""
        if self.cancelled:
            return _GRACE_AFTER_SIGNAL
        return min(max(self._budget / 10, _SHORTEST_GRACE), _LONGEST_GRACE)

    @property
    def seconds_left(self) -> float:
        deadline = self.deadline  # another thread may clear it
        return math.inf if deadline is None else deadline - time.monotonic()

    @property
    def out_of_time(self) -> bool:
        return self.seconds_left <= 0

    @property
    def is_set(self) -> bool:
        return self.cancelled or self.out_of_time

    def cancel(self, *_signal: object) -> None:
        self.cancelled = True

    def check(self) -> None:
        self.check_signal()
        if self.out_of_time:
            raise Interrupted

    def check_signal(self) -> None:
        """For work that must finish even when the time budget has ended."""
        if self.cancelled or (hasattr(_worker, "work") and _worker.work.is_abandoned):
            raise Interrupted

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.check()
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, HEARTBEAT))
            self.check()

    def wait_for(self, call: Callable[[], T], meanwhile: Callable[[], None] = lambda: None) -> T:
        """Make a blocking call in another thread, so that neither a signal nor the budget waits for it."""
        self.check_signal()
        return self.result_of(Work(call), meanwhile)

    def result_of(self, work: Work[T], meanwhile: Callable[[], None]) -> T:
        """Wait for `work`. Abandon it on a signal, after the budget's grace, or if `meanwhile` raises."""
        try:
            while not wait([work], HEARTBEAT).done:
                self.check_signal()
                if self.seconds_left < -self.grace:
                    raise Interrupted
                meanwhile()
        finally:
            work.is_abandoned = True
        return work.result()

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Allow a part of the run no more than this. The rest of the run keeps its own deadline."""
        before = self.deadline
        if seconds < self.seconds_left:
            self.deadline = time.monotonic() + seconds
        try:
            yield
        finally:
            self.deadline = before

    @contextmanager
    def during_run(self, seconds: float | None = None) -> Iterator[None]:
        """Let SIGINT and SIGTERM cancel, and allow `seconds`. A cancel is used up when the run ends."""
        before = {}
        if threading.current_thread() is threading.main_thread():  # no other thread can listen
            for number in (signal.SIGINT, signal.SIGTERM):
                before[number] = signal.signal(number, self.cancel)
        self.deadline = None if seconds is None else time.monotonic() + seconds
        self._budget = seconds or 0.0
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            self.deadline, self._budget = None, 0.0
            if not self._depth:
                self.cancelled = False
            for number, handler in before.items():
                signal.signal(number, handler)
