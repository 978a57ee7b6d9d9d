"""Wayback's CDX index: its rows, and leaving it alone while it is down."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gr_pipeline.domain.breaker import Breaker
from gr_pipeline.domain.capture import TIMESTAMP, Capture
from gr_pipeline.domain.errors import Busy, ServiceFailure, StopStage

# Without urlkey among the fields, paging skips rows.
FIELDS = ["urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length"]


class CdxHealth:
    """After ten failed requests in a row, lets one through every `rest` seconds until one works."""

    def __init__(self, rest: float) -> None:
        self._breaker, self._rest = Breaker(), rest
        self._next_try = 0.0
        self._lock = threading.Lock()

    @property
    def is_down(self) -> bool:
        return self._breaker.is_tripped

    @contextmanager
    def request(self) -> Iterator[None]:
        with self._lock:
            if self.is_down and time.monotonic() < self._next_try:
                raise ServiceFailure("cdx_down", f"CDX has failed {self._breaker.limit} times in a row")
            self._next_try = time.monotonic() + self._rest
        try:
            yield
        except ServiceFailure:
            self._breaker.failed()
            raise
        self._breaker.reset()


def read_cdx(status: int, body: bytes, wait: float) -> tuple[list[Capture], str | None]:
    """The captures of one reply and its resume key. A reply that cannot be read never means "none"."""
    if status == 429:
        raise Busy("http_429", "from CDX", seconds=max(wait, 60))
    if status == 403 and b"AdministrativeAccessControlException" in body:
        raise StopStage("site_excluded", "Wayback excludes the portal; ask info@archive.org why")
    if status != 200:
        raise ServiceFailure(f"http_{status}", "from CDX")
    try:
        rows = json.loads(body) if body.strip() else []
        if not (isinstance(rows, list) and all(isinstance(row, list) for row in rows)):
            raise TypeError
        resume_key = None
        if len(rows) > 2 and rows[-2] == []:
            rows, (resume_key,) = rows[:-2], rows[-1]
        if rows and not set(FIELDS) <= set(rows[0]):
            raise TypeError
        return [_capture(dict(zip(rows[0], row, strict=True))) for row in rows[1:]], resume_key
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise ServiceFailure("unreadable_reply", "CDX's reply is not a table of captures") from None


def _capture(row: dict[str, str]) -> Capture:
    if not TIMESTAMP.fullmatch(row["timestamp"]):
        raise ValueError
    length = int(row["length"]) if row["length"].isdecimal() else None
    return Capture(
        row["timestamp"], row["original"], row["mimetype"], row["statuscode"], row["digest"], length
    )
