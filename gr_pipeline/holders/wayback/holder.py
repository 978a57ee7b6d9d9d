"""The Wayback Machine as a holder: it captures a version's address, and we check what it got."""

import logging
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import ClassVar

from gr_pipeline.errors import Deferred, Failure, RecordFault, ServiceFailure
from gr_pipeline.files import write_if_changed
from gr_pipeline.holders.base import Explanation, Finding, Holder, Offer, Received, Verdict, is_served, peek
from gr_pipeline.holders.clients import hub_client, wayback_client
from gr_pipeline.holders.wayback.client import TargetRefused
from gr_pipeline.holders.wayback.index import CaptureIndex
from gr_pipeline.ledger.due import unfetched_urls
from gr_pipeline.ledger.paths import Fingerprint
from gr_pipeline.ledger.record import GRInfo, Wayback
from gr_pipeline.ledger.remote import Capture, Origin, Receiver
from gr_pipeline.ledger.versions import Version, newest_version, versions_of, wanted_versions
from gr_pipeline.run.session import Session
from gr_pipeline.workspace.pdf_files import PartFile

log = logging.getLogger(__name__)

# After these failures the capture may have been made all the same.
_CAPTURED_AGAIN = "the next weekly run or backfill asks for a new capture"
_UNKNOWN_OUTCOME = ("timeout", "capture_timeout", "connection_failed", "http_504", "http_52")
_JUST_DOWNLOADED = timedelta(hours=12)  # the jobs of one workflow run on different machines, hours apart


class Submissions:
    """Lets each address be submitted once a day (UTC), since Wayback refuses a second capture of a PDF.

    A row cannot be relied on for this: the run that asked may have been killed, or its commit refused. So
    each run lists its addresses under `LFS/captures/` at once, and the dataset takes that to other machines.
    """

    def __init__(self, session: Session) -> None:
        self._session, self._lock = session, threading.Lock()
        self._asked: dict[date, set[str]] = {}  # by any run, and what this one is asking now
        self._own: dict[date, list[str]] = defaultdict(list)

    @contextmanager
    def submitting(self, url: str) -> Iterator[None]:
        """Raises `Deferred` for an address that has been submitted today."""
        now = self._session.now()
        today = now.date()
        with self._lock:
            if today not in self._asked:
                self._asked[today] = self._read(today)
            if url in self._asked[today]:
                midnight = datetime.combine(today + timedelta(days=1), time(), UTC)
                raise Deferred("already_captured", "Wayback was asked for it today", wait=midnight - now)
            self._asked[today].add(url)
        try:
            yield
        except Failure as failure:
            if isinstance(failure, Deferred) or failure.code.startswith(_UNKNOWN_OUTCOME):
                self._note(today, url)
            else:
                self._asked[today].remove(url)
            raise
        self._note(today, url)

    def _note(self, day: date, url: str) -> None:
        path = self._session.workspace.root / f"{_start_of_names(day)}{self._session.result.run_id}.urls"
        with self._lock:
            self._own[day].append(f"{url}\n")
            write_if_changed(path, "".join(self._own[day]).encode())

    def _read(self, day: date) -> set[str]:
        root = self._session.workspace.root
        lists = [path.read_bytes() for path in root.glob(f"{_start_of_names(day)}*.urls")]
        try:
            lists += self._in_dataset(day)
        except Failure as failure:  # at worst Wayback refuses a request
            log.info("The dataset does not say what Wayback was asked for today: %s", failure)
        return {url for content in lists for url in content.decode(errors="replace").splitlines()}

    def _in_dataset(self, day: date) -> Iterator[bytes]:
        context, start = self._session.context, _start_of_names(day)
        if not context.has("hub"):
            return
        for path in hub_client(context).folder(start.rpartition("/")[0], "main"):
            if path.startswith(start) and not (context.workspace.root / path).exists():
                with tempfile.TemporaryDirectory() as folder:
                    part = PartFile(Path(folder) / "list", "hub")
                    hub_client(context).fetch(path, part)
                    yield part.path.read_bytes()


def _start_of_names(day: date) -> str:
    return f"LFS/captures/{day:%Y-%m}/{day:%d}-"


class CaptureHolder(Holder):
    """The captures of the source's addresses."""

    name = "wayback"
    label = "wayback"
    explanations: ClassVar = {
        "wayback_missing": Explanation("is not in the Wayback Machine", queued=_CAPTURED_AGAIN),
        "wayback_mismatch": Explanation("holds other bytes than the GR's PDF", queued=_CAPTURED_AGAIN),
    }

    def __init__(self, session: Session, slots: int = 1) -> None:
        """`slots` is the number of captures that may run at once."""
        super().__init__(session)
        self._index, self._slots = CaptureIndex(session.context), threading.Semaphore(slots)
        self._submissions = Submissions(session)

    def to_check(self, record: GRInfo) -> list[Version]:
        """Until a later address is fetched, nobody knows which bytes the row's capture should have."""
        in_doubt = bool(unfetched_urls(record))
        return [it for it in super().to_check(record) if not (in_doubt and it.owns_row_capture)]

    def expect(self, records: Iterator[GRInfo]) -> None:
        self.index_for(captured_url(it) for record in records for it in self.to_check(record))

    def index_for(self, urls: Iterable[str]) -> CaptureIndex:
        """From now on, look these addresses up in bulk."""
        self._index = CaptureIndex(self._context, urls)
        return self._index

    def offers(self, version: Version, *, search: bool) -> Iterator[Offer]:
        record = version.record
        known = version.capture if version.capture.ok else record.wayback
        offered = ""
        if known.ok and known.content_url and (version.sha256 or known.archive_sha1):
            offered = known.content_url
            key_of = record.conventions.capture_key
            captured = key_of(offered.partition("id_/")[2])
            stands_for = next((url for url in record.urls if key_of(url) == captured), record.source_url)
            yield Offer(offered, stands_for, partial(_has_digest, known))
        if not (search or (known.ok and not offered)):
            return
        urls = [version.url] if version.pdf.ok else record.urls[::-1]
        for url in filter(None, urls):
            found = self._index.find(url, version.pdf.hash)
            if found:
                capture = self._for_ledger(found)
                if capture.content_url != offered:
                    yield Offer(capture.content_url, url, partial(_has_digest, capture))

    def fetch(self, address: str, receiver: Receiver) -> Origin:
        return wayback_client(self._context).fetch(address, receiver)

    def _send(self, versions: Sequence[Version]) -> bool:
        made = [self._preserve(version) for version in versions]
        return any(made)

    def _preserve(self, version: Version) -> bool:
        """Reuse a capture of these bytes, or have one made. Returns whether one was made."""
        record, url = version.record, address_to_capture(version)
        # The bytes behind an address that has not been fetched yet are unknown.
        is_known = bool(version.sha256) and (
            newest_version(record) is not None or not version.owns_row_capture
        )
        sharing = [it.number for it in versions_of(record) if it.url == url]
        is_replaced = version.number < max(sharing, default=0)
        found, is_proven = None, False
        try:
            found = self._index.find(url, version.pdf.hash)
            if found and is_known:
                is_proven = self._holds(found, version)
        except ServiceFailure:
            if is_replaced:  # no other capture depends on a lookup
                raise
        existing = found if is_proven or not is_known else None
        if is_replaced and not existing:
            detail = "its address now gives a later version, and Wayback has no capture of it"
            raise RecordFault("replaced", detail)
        if is_known and version.capture.mismatches and not existing:
            self._check_that_source_gives(version, url)
        fresh = bool(found or version.capture.retracted_at) or len(sharing) > 1
        made = self._for_ledger(existing or self._capture(version, url, fresh=fresh))

        def captured(row: GRInfo, at: datetime) -> GRInfo:
            row = wanted_versions(row)[version.number - 1].with_capture(made, at)
            if is_proven:
                return wanted_versions(row)[version.number - 1].with_copy(self.name, made.url, at)
            return row

        self._session.change(record.unique_code, captured)
        return existing is None

    def _check_that_source_gives(self, version: Version, url: str) -> None:
        """After a capture of other bytes only one more is made, which must not be spent on an outage page."""
        with suppress(RecordFault):  # Wayback is refused too, and makes no capture
            if peek(self._context.source.fetch, url, version.record, whole=False).sha256 != version.sha256:
                raise ServiceFailure("other_bytes", "the portal gives another file now, so the capture waits")

    def _holds(self, capture: Capture, version: Version) -> bool:
        if capture.digest == version.pdf.hash:
            return True
        return self._compare(self._for_ledger(capture), version) == "verified"

    def _capture(self, version: Version, url: str, *, fresh: bool) -> Capture:
        try:
            with self._slots, self._submissions.submitting(url):
                return wayback_client(self._context).capture(url, fresh=fresh)
        except TargetRefused as refusal:
            if self._source_gives_us(version, url):
                detail = f"the portal refuses Wayback a PDF that it gives us ({refusal.code})"
                raise ServiceFailure("wayback_shut_out", detail) from None
            raise

    def _source_gives_us(self, version: Version, url: str) -> bool:
        pdf = version.pdf
        is_fresh = pdf.tried_at and abs(self._session.now() - pdf.tried_at) < _JUST_DOWNLOADED
        if is_fresh and pdf.source == "portal" and url == version.url == version.record.newest_url:
            return True
        return is_served(self._context.source.fetch, url)

    def _look(self, versions: Sequence[Version]) -> list[Finding]:
        return [self._look_at(version) for version in versions]

    def _look_at(self, version: Version) -> Finding:
        stored, same = version.capture, None
        with suppress(ServiceFailure):  # the capture's own bytes can still answer
            found = self._index.find(captured_url(version), version.pdf.hash)
            if found and (version.sha256 is None or found.digest == version.pdf.hash):
                same = self._for_ledger(found)
        if same and version.sha256 is None:
            return Finding(version, "unverified", stored.url)
        if same and same.archive_time == stored.archive_time:
            return Finding(version, "verified", stored.url)
        verdict = self._compare(stored, version)
        if same and verdict != "verified":
            return Finding(version, "verified", same.url, capture=same)
        return Finding(version, verdict, stored.url)

    def _is_shown(self, witness: Version) -> bool:
        """A loss is found by a replay, so only a replay can witness it."""
        digest = witness.pdf.hash if witness.sha256 else witness.capture.archive_sha1
        return digest in ("", self._replay(witness.capture, witness).sha1_base32)

    def _compare(self, capture: Wayback, version: Version) -> Verdict:
        """Hash a capture's bytes. An unequal digest proves little, since they may be stored compressed."""
        try:
            prints = self._replay(capture, version)
        except RecordFault as fault:
            if fault.code == "other_capture":
                return "mismatch"
            if fault.code in ("http_404", "http_410"):
                return "missing"
            raise ServiceFailure(fault.code, fault.detail) from None
        if version.sha256 is None:
            return "unverified"
        return "verified" if prints.sha256 == version.sha256 else "mismatch"

    def _replay(self, capture: Wayback, version: Version) -> Fingerprint:
        return peek(self.fetch, capture.content_url or _raw_link(capture.url), version.record, whole=False)

    def _corrected(self, version: Version, finding: Finding, at: datetime) -> GRInfo:
        if version.capture.url != finding.version.capture.url:
            return version.record  # another stage has made a capture meanwhile
        if finding.capture:
            version = wanted_versions(version.with_capture(finding.capture, at))[version.number - 1]
        if finding.verdict == "mismatch" and version.owns_row_capture:
            # The source may have replaced the file, and then the capture's bytes are a version too.
            self._session.watchlist.resized.setdefault(version.record.unique_code, 0)
        return super()._corrected(version, finding, at)

    def _shows_landmark(self) -> None:
        return None

    def _for_ledger(self, capture: Capture) -> Wayback:
        return capture.for_ledger(self._context.settings.wayback_url)


def _has_digest(capture: Wayback, received: Received) -> bool:
    """Wayback's digest is that of the body as it was sent, which may have been compressed."""
    return capture.archive_sha1 in (received.prints.sha1_base32, received.origin.sent_sha1)


def address_to_capture(version: Version) -> str:
    return version.record.newest_url if version.owns_row_capture else version.url


def captured_url(version: Version) -> str:
    """The address that a version's capture is of."""
    return version.capture.url.partition("/web/")[2].partition("/")[2] or version.url


def _raw_link(replay_link: str) -> str:
    start, mark, rest = replay_link.partition("/web/")
    return start + mark + rest.replace("/", "id_/", 1)
