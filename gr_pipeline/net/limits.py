"""The state of the services' rate limits, which a `Context` holds and each `Pacer` obeys."""

import threading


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
