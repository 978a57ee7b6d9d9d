"""Limits on how many requests a stand-in takes in a span of time."""

import math
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from tests.stand_ins import replies
from tests.stand_ins.messages import Reply


@dataclass
class RateLimit:
    """At most `most` requests to these routes in any span of `seconds`. Refused requests do not count."""

    name: str
    routes: Collection[str]
    most: int
    seconds: float
    refusal: Callable[[int], Reply] = replies.too_many_requests  # is given the seconds to wait
    admitted: deque[float] = field(default_factory=deque, repr=False)

    def wait_at(self, now: float) -> int:
        """The whole seconds until a request would be admitted; 0 if it is now."""
        while self.admitted and self.admitted[0] + self.seconds <= now:
            self.admitted.popleft()
        return math.ceil(self.admitted[0] + self.seconds - now) if len(self.admitted) >= self.most else 0
