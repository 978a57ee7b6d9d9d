"""Rate limits, repeating requests that fail, and giving up after failures in a row."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from gr_pipeline.errors import Busy, Failure, ServiceFailure, StopStage
from gr_pipeline.ledger.remote import NO_ROOM
from gr_pipeline.net.evidence import watched
from gr_pipeline.net.stop_signal import HEARTBEAT, StopSignal

log = logging.getLogger(__name__)
T = TypeVar("T")
BAD_CERTIFICATE = "bad_certificate"
IN_A_ROW = 10
LONGEST_HOLD = 3600
_SLOWEST = 16  # times the usual interval


class RateLimit:
    """How much of one of a service's limits is used. Times are on the monotonic clock."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.next_turn = self.held_until = 0.0
        self.last_turns: list[float] = []
        self.slots_taken = 0


class RateLimits:
    """The limits of all services. Archives that run side by side share them."""

    def __init__(self) -> None:
        self._limits: dict[tuple[str, str], RateLimit] = {}

    def of(self, service_url: str, kind_of_request: str = "") -> RateLimit:
        return self._limits.setdefault((service_url, kind_of_request), RateLimit())


class Breaker:
    """Counts failures in a row, and is tripped from `limit` on. Any success resets it."""

    def __init__(self, limit: int = IN_A_ROW) -> None:
        self.limit = self.room = limit

    @property
    def is_tripped(self) -> bool:
        return self.room <= 0

    def failed(self, *, for_good: bool = False) -> bool:
        """Count a failure, and return whether the breaker is tripped."""
        self.room -= 1
        if for_good:
            self.room = min(self.room, 0)
        return self.is_tripped

    def reset(self) -> None:
        self.room = self.limit


@dataclass(frozen=True)
class RetryPolicy:
    """Which failures are worth another try. A `Busy` service says how long to wait; else `seconds` does."""

    when: Callable[[Failure], bool] = lambda failure: isinstance(failure, Busy)
    tries: int = 5
    seconds: float = 0
    growth: int = 2  # of the wait, from one try to the next


def may_pass(error: Failure) -> bool:
    """Whether the service failed in a way that the next request may not meet. `Busy` has its own waits."""
    lasting = ("reply_too_large", BAD_CERTIFICATE, NO_ROOM)
    return isinstance(error, ServiceFailure) and not isinstance(error, Busy) and error.code not in lasting


WHILE_BUSY = RetryPolicy(growth=1)
READS = RetryPolicy(may_pass, tries=4, seconds=2)
# An outage page shows that the request did not reach the service, so even a write may be sent again.
ONCE_MORE_AFTER_OUTAGE_PAGE = RetryPolicy(lambda failure: failure.code == "outage_page", tries=2, seconds=15)


class Pacer:
    """Keeps the threads of one client within a rate limit. `pace` multiplies each of its pauses."""

    def __init__(
        self,
        interval: float,
        pace: float,
        stop: StopSignal,
        within: "Pacer | None" = None,
        *,
        most_a_minute: int = 0,
        limit: RateLimit | None = None,
    ) -> None:
        """Pacers with the same `limit` take turns. A hold on the pacer that it is `within` holds it too."""
        self.stop = stop
        self._within, self._limit = within, limit or RateLimit()
        self._interval, self._pace, self._most_a_minute = interval, pace, most_a_minute
        self._slowdown = self._last_slowdown = 1.0  # of the next turn, and of the one before

    @property
    def is_held(self) -> bool:
        return time.monotonic() < self._free_at

    @property
    def _free_at(self) -> float:
        if self._within:
            return max(self._limit.held_until, self._within._free_at)
        return self._limit.held_until

    def wait(self) -> None:
        """Return when it is this thread's turn to send a request."""
        while True:
            self.stop.check()
            with self._limit.lock:
                now = time.monotonic()
                left = max(self._limit.next_turn, self._free_at) - now
                if left <= 0:
                    self._take_turn(now)
                    return
            self.stop.sleep(left)

    def _take_turn(self, now: float) -> None:
        limit = self._limit
        limit.next_turn = now + self._interval * self._slowdown * self._pace
        self._last_slowdown, self._slowdown = self._slowdown, max(self._slowdown / 2, 1)
        if self._most_a_minute:
            limit.last_turns.append(now)
            if len(limit.last_turns) == self._most_a_minute:
                limit.next_turn = max(limit.next_turn, limit.last_turns.pop(0) + 60 * self._pace)

    @contextmanager
    def slot(self, most_at_once: int) -> Iterator[None]:
        """Wait until fewer than so many threads are in such a block."""
        limit = self._limit
        while True:
            with limit.lock:
                if limit.slots_taken < most_at_once:
                    limit.slots_taken += 1
                    break
            self.stop.sleep(HEARTBEAT)
        try:
            yield
        finally:
            with limit.lock:
                limit.slots_taken -= 1

    def pause(self, seconds: float) -> None:
        """Pause this thread alone."""
        self.stop.sleep(seconds * self._pace)

    def hold(self, seconds: float) -> None:
        """Keep every thread back, because the service asked for it."""
        if seconds > LONGEST_HOLD:
            raise StopStage("come_back_later", f"the service asks for a pause of {seconds:,.0f} seconds")
        with self._limit.lock:
            self._limit.held_until = max(self._limit.held_until, time.monotonic() + seconds * self._pace)

    def slow_down(self) -> None:
        """Double the interval after a failure. Each later turn halves it again, whoever takes that turn."""
        with self._limit.lock:
            self._slowdown = min(self._last_slowdown * 2, _SLOWEST)

    def read(self, request: Callable[[], T]) -> T:
        """Make a request that changes nothing: wait while the service is busy, and repeat it if it fails."""
        return self.retry(request, WHILE_BUSY, READS)

    def retry(self, request: Callable[[], T], *policies: RetryPolicy) -> T:
        """Repeat `request` under the first policy that takes its failure and has a try left.

        Name every policy in one call. Their tries then add up, where nested calls would multiply them.
        """
        failures = Counter[RetryPolicy]()
        while True:
            self.stop.sleep(self._free_at - time.monotonic())
            try:
                return watched(request)
            except Failure as failure:
                for policy in policies:
                    if policy.when(failure):
                        failures[policy] += 1
                        self._back_off(failure, policy, failures[policy])
                        if failures[policy] < policy.tries:
                            break
                else:
                    raise

    def _back_off(self, failure: Failure, policy: RetryPolicy, failures: int) -> None:
        """A busy service holds back all threads, also after the last try."""
        factor = policy.growth ** (failures - 1)
        if isinstance(failure, Busy):
            seconds = min(failure.seconds * factor, max(failure.seconds, LONGEST_HOLD))
            log.info("The service is busy (%s); waiting %.0f s", failure, seconds)
            self.hold(seconds)
        elif failures < policy.tries:
            self.pause(policy.seconds * factor)
