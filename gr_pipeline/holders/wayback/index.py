"""Finding captures in Wayback's index, in bulk and ahead of need."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice, repeat
from weakref import WeakSet

from gr_pipeline.context import Context
from gr_pipeline.errors import ServiceFailure
from gr_pipeline.holders.clients import wayback_client
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.remote import Capture
from gr_pipeline.net.stop_signal import Work

_WORTH_A_SCAN = 5  # addresses that begin alike; a scan takes about as long as one lookup
_NAME_START = len("YYYYMM")  # most file names begin with their date
_SCANS_OF_A_PREFIX = 2  # that may fail, before its addresses are looked up one by one
_QUERIES_AT_ONCE = 4
_GRS_AHEAD = 100  # twenty minutes of captures; a scan that keeps failing takes seven
_ANSWERS_KEPT = 128

_Captures = dict[str, list[Capture]]  # by path


class CaptureIndex:
    """Looks up the captures of `urls`. Where many begin alike, one query answers for them all.

    CDX takes most of a minute to answer, so each query has its own thread and can be started ahead of need.
    """

    def __init__(self, context: Context, urls: Iterable[str] = ()) -> None:
        self._context, self._stop = context, context.stop
        self._key_of = context.conventions.capture_key
        alike = Counter(map(_prefix, urls))
        self._scans_left = {it: _SCANS_OF_A_PREFIX for it, count in alike.items() if count >= _WORTH_A_SCAN}
        self._started = lru_cache(maxsize=_ANSWERS_KEPT)(self._start)
        self._queries: WeakSet[Work[_Captures]] = WeakSet()
        self._lock, self._turns = threading.Lock(), threading.Semaphore(_QUERIES_AT_ONCE)

    def find(self, url: str, sha1_base32: str) -> Capture | None:
        """A capture with these bytes if there is one, else the newest. Raises if CDX cannot tell."""
        while True:
            query, scans_left = self._query(url, sha1_base32)
            try:
                found = query.result().get(self._key_of(url), ())
            except ServiceFailure:
                if not scans_left:
                    raise
                self._scans_left[_prefix(url)] = min(self._scans_left[_prefix(url)], scans_left - 1)
            else:
                return max(found, key=lambda it: (it.digest == sha1_base32, it.timestamp), default=None)

    def look_ahead(self, url: str, sha1_base32: str) -> None:
        """Start the query that `find` will need."""
        self._query(url, sha1_base32)

    def close(self) -> None:
        """Abandon the queries that nobody came to need."""
        with self._lock:
            for query in self._queries:
                query.is_abandoned = True

    def _query(self, url: str, sha1_base32: str) -> tuple[Work[_Captures], int]:
        prefix = _prefix(url)
        with self._lock:
            scans_left = self._scans_left.get(prefix)
            if scans_left:
                return self._started(self._scan, prefix, number=scans_left), scans_left
            return self._started(self._look_up, url, sha1_base32), 0

    def _start(self, ask: Callable[..., _Captures], *arguments: str, number: int = 0) -> Work[_Captures]:
        """`number` only tells a repeated query from the one that failed."""

        def in_turn() -> _Captures:
            with self._turns:
                self._stop.check()
                return ask(*arguments)

        query = Work(in_turn)
        self._queries.add(query)
        return query

    def _look_up(self, url: str, sha1_base32: str) -> _Captures:
        found = wayback_client(self._context).find(url, sha1_base32)
        if found is None:
            return {}
        return {self._key_of(found.original): [found]}

    def _scan(self, prefix: str) -> _Captures:
        by_path, resume_key = defaultdict(list), None
        while True:
            captures, resume_key = wayback_client(self._context).scan(prefix, resume_key)
            for capture in captures:
                if capture.is_pdf:
                    by_path[self._key_of(capture.original)].append(capture)
            if not resume_key:
                return by_path


class LookAhead:
    """Keeps the lookups for a queue's next GRs under way. `needs` gives a GR's addresses and hashes."""

    def __init__(
        self,
        index: CaptureIndex,
        queue: Iterator[GRInfo],
        needs: Callable[[GRInfo], Iterable[tuple[str, str]]],
    ) -> None:
        self._index, self._queue, self._needs = index, queue, needs
        self._steps = chain([_GRS_AHEAD], repeat(1))

    def advance(self) -> None:
        """Call it as the work on each GR begins."""
        for record in islice(self._queue, next(self._steps)):
            for url, sha1_base32 in self._needs(record):
                self._index.look_ahead(url, sha1_base32)


def _prefix(url: str) -> str:
    folder, _, name = url.partition("://")[2].rpartition("/")
    return f"{folder}/{name[:_NAME_START]}"
