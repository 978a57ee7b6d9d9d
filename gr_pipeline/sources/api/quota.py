"""An API's limits on requests, counted across runs in `import/documents/quota.json`."""

import math
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import BaseModel, Field

from gr_pipeline.domain.archive_config import Limit
from gr_pipeline.domain.errors import StopStage
from gr_pipeline.services.pacing import LONGEST_HOLD, Pacer
from gr_pipeline.storage.documents import read_document, write_document

_SLOTS = 60  # in each span. A request counts as made at its slot's end, which keeps the file small


class Spent(BaseModel):
    """For each span, in seconds: the number of requests in each slot, by the Unix time of its end."""

    requests: dict[int, dict[int, int]] = Field(default_factory=dict)


class Quota:
    """Waits for a limit that frees up within the run, and stops the stage for one that does not."""

    def __init__(
        self, limits: Sequence[Limit], path: Path, pacer: Pacer, now: Callable[[], datetime], *, saves: bool
    ) -> None:
        self._limits, self._path, self._pacer, self._now, self._saves = limits, path, pacer, now, saves
        self._spent = read_document(path, Spent)

    def spend(self) -> None:
        """Return when a request may be sent. It is on disk first, so that a kill forgets none."""
        if self._limits:
            self._wait(*max(((self._seconds_left(it), it) for it in self._limits), key=lambda it: it[0]))
        self._pacer.wait()
        for span in {limit.seconds for limit in self._limits}:
            slots, end = self._spent.requests[span], self._end_of_slot(span)
            slots[end] = slots.get(end, 0) + 1
        if self._limits and self._saves:
            write_document(self._path, self._spent)

    def _wait(self, seconds: float, limit: Limit) -> None:
        deadline = self._pacer.stop.deadline or math.inf
        if seconds and (seconds > LONGEST_HOLD * 1.5 or time.monotonic() + seconds > deadline):
            free_at = self._now() + timedelta(seconds=seconds)
            raise StopStage(
                "quota_spent",
                f"all {limit.requests:,} requests that are allowed in {limit.seconds:,} seconds are made. "
                f"A run after {free_at:%Y-%m-%d %H:%M} UTC goes on from here.",
            )
        self._pacer.pause(max(0, seconds - LONGEST_HOLD))
        self._pacer.hold(min(seconds, LONGEST_HOLD))

    def _seconds_left(self, limit: Limit) -> float:
        """Also forgets the slots that have passed, and moves back those that a wrong clock put ahead."""
        span, now = limit.seconds, self._now().timestamp()
        slots: dict[int, int] = {}
        for end, count in self._spent.requests.get(span, {}).items():
            if (end := min(end, self._end_of_slot(span))) + span > now:
                slots[end] = slots.get(end, 0) + count
        self._spent.requests[span], made = slots, 0
        for end in sorted(slots, reverse=True):
            if (made := made + slots[end]) >= limit.requests:
                return end + span - now
        return 0

    def _end_of_slot(self, span: int) -> int:
        width = math.ceil(span / _SLOTS)
        return (int(self._now().timestamp()) // width + 1) * width
