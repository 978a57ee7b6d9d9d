"""Finding captures in Wayback, and proving that one holds our bytes."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from gr_pipeline.domain.capture import Capture
from gr_pipeline.domain.errors import RecordFault, ServiceFailure
from gr_pipeline.domain.listing import plain_path
from gr_pipeline.domain.record import Wayback
from gr_pipeline.domain.remote_checks import Verdict
from gr_pipeline.domain.versions import Version
from gr_pipeline.pipeline.pdf_fetcher import peek
from gr_pipeline.runtime.context import Context

_WORTH_A_SCAN = 20  # addresses that begin alike
_NAME_START = len("YYYYMM")  # most file names begin with their date


class CaptureIndex:
    """Looks up the captures of `urls`. Where many begin alike, one query answers for them all."""

    def __init__(self, context: Context, urls: Iterable[str] = ()) -> None:
        self._captures, self._wayback_url = context.captures, context.settings.wayback_url
        self._worth_a_scan = {
            it for it, count in Counter(map(_prefix, urls)).items() if count >= _WORTH_A_SCAN
        }
        self._scanned, self._scanning = lru_cache(maxsize=32)(self._scan), threading.Lock()

    def find(self, url: str, sha1_base32: str) -> Capture | None:
        """A capture with these bytes if there is one, else the newest. Raises if CDX cannot tell."""
        with self._scanning:
            if (prefix := _prefix(url)) in self._worth_a_scan:
                try:
                    found = self._scanned(prefix).get(plain_path(url), ())
                    return max(found, key=lambda it: (it.digest == sha1_base32, it.timestamp), default=None)
                except ServiceFailure:
                    self._worth_a_scan.remove(prefix)
        return self._captures.find(url, sha1_base32)

    def check(self, version: Version) -> tuple[Verdict, Wayback | None]:
        """Whether a version's capture holds its bytes; and if only another capture does, that one."""
        stored, same = version.capture, None
        with suppress(ServiceFailure):  # the capture's own bytes can still answer
            found = self.find(captured_url(version), version.pdf.hash)
            if found and (version.sha256 is None or found.digest == version.pdf.hash):
                same = found.for_ledger(self._wayback_url)
        if same and version.sha256 is None:
            return "unverified", None
        if same and same.archive_time == stored.archive_time:
            return "verified", None
        verdict = self.compare(stored, version)
        return ("verified", same) if same and verdict != "verified" else (verdict, None)

    def compare(self, capture: Wayback, version: Version) -> Verdict:
        """Hash a capture's bytes. An unequal digest proves little, since they may be stored compressed."""
        try:
            prints = peek(
                self._captures.fetch,
                capture.content_url or raw_link(capture.url),
                version.record,
                whole=False,
            )
        except RecordFault as fault:
            if fault.code not in ("http_404", "http_410"):
                raise ServiceFailure(fault.code, fault.detail) from None
            return "missing"
        if version.sha256 is None:
            return "unverified"
        return "verified" if prints.sha256 == version.sha256 else "mismatch"

    def _scan(self, prefix: str) -> dict[str, list[Capture]]:
        by_path, resume_key = defaultdict(list), None
        while True:
            captures, resume_key = self._captures.scan(prefix, resume_key)
            for capture in captures:
                if capture.is_pdf:
                    by_path[plain_path(capture.original)].append(capture)
            if not resume_key:
                return by_path


def captured_url(version: Version) -> str:
    """The address that a version's capture is of."""
    return version.capture.url.partition("/web/")[2].partition("/")[2] or version.url


def raw_link(replay_link: str) -> str:
    start, mark, rest = replay_link.partition("/web/")
    return start + mark + rest.replace("/", "id_/", 1)


def _prefix(url: str) -> str:
    folder, _, name = url.partition("://")[2].rpartition("/")
    return f"{folder}/{name[:_NAME_START]}"
