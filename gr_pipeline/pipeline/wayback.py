"""The Wayback stage: reuse a capture of each downloaded PDF, or have one made."""

import logging
import threading
from contextlib import closing, suppress
from datetime import datetime, timedelta

from gr_pipeline.domain import corrections, transitions
from gr_pipeline.domain.breaker import IN_A_ROW
from gr_pipeline.domain.capture import Capture
from gr_pipeline.domain.errors import Failure, Interrupted, RecordFault, ServiceFailure, StopStage
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.versions import Version, newest_version, versions_of, wanted_versions
from gr_pipeline.pipeline.capture_index import CaptureIndex, LookAhead
from gr_pipeline.pipeline.pdf_fetcher import peek
from gr_pipeline.pipeline.stage import StageCommand
from gr_pipeline.services.spn_replies import TargetRefused

log = logging.getLogger(__name__)

_SHUT_OUT = "the portal refuses Wayback a PDF that it gives us"
_JUST_DOWNLOADED = timedelta(hours=12)  # the jobs of one workflow run on different machines, hours apart
_WAITING = 3  # threads that have a GR ready for the next free slot


class CaptureOnWayback(StageCommand):
    """Gives each version of a GR a capture in the Wayback Machine."""

    name = "wayback"
    service = "captures"

    def _work(self) -> None:
        self._loop.result.start_counting("captured", "reused")
        self._verify_earlier_copies("wayback")
        (keys,) = self._queues("wayback", self._due.capture)
        slots = self._free_slots() if keys and not self._session.dry_run else 1
        self._slots, self._last_refused = threading.Semaphore(slots), ""
        self._last_refused_of: GRInfo | None = None
        self._failing: dict[str, int] = {}  # the number of the version that each GR in hand is at
        taken = keys[: self._options.limit]
        self._index = CaptureIndex(self._context, (it.newest_url for it in self._ledger.records(taken)))
        self._look_ahead = LookAhead(self._index, self._ledger.records(taken), self._lookups)
        step = self._step(
            keys,
            self._preserve,
            self._record_failure,
            at_once=slots + _WAITING,
            probe=self._probe,
            probe_from=IN_A_ROW,
        )
        with closing(self._index):
            self._loop.work_through(step)

    def _lookups(self, record: GRInfo) -> list[tuple[str, str]]:
        return [(_address(version), version.pdf.hash) for version in self._due.uncaptured(record)]

    def _preserve(self, key: str) -> str:
        """The version that the portal gives now goes first, since only it can still be captured."""
        outcome = "reused"
        self._look_ahead.advance()
        for version in sorted(
            self._due.uncaptured(self._ledger.get(key)), key=lambda it: not it.owns_row_capture
        ):
            self._failing[key] = version.number
            outcome = "captured" if self._preserve_version(version) else outcome
        self._failing.pop(key, None)
        return outcome

    def _preserve_version(self, version: Version) -> bool:
        """Return whether a capture had to be made."""
        record, url = version.record, _address(version)
        newest = newest_version(record)
        # The bytes behind an address that has not been fetched yet are unknown.
        is_known = bool(version.sha256) and (newest is not None or not version.owns_row_capture)
        existing, is_proven, fresh = None, False, bool(version.capture.retracted_at)
        with suppress(ServiceFailure):  # no capture depends on a lookup
            found = self._index.find(url, version.pdf.hash)
            fresh |= found is not None
            if found and is_known:
                is_proven = found.digest == version.pdf.hash or self._holds(found, version)
            existing = found if is_proven or not is_known else None
        shares_address = [it.number for it in versions_of(record) if it.url == url]
        if not existing and shares_address and version.number < max(shares_address):
            raise RecordFault(
                "replaced", "its address now gives a later version, and Wayback has no capture of it"
            )
        capture = existing or self._capture(version, url, fresh=fresh or len(shares_address) > 1)
        made = capture.for_ledger(self._context.settings.wayback_url)

        def captured(row: GRInfo, at: datetime) -> GRInfo:
            row = transitions.version_captured(wanted_versions(row)[version.number - 1], made, at)
            return corrections.verified(row, version.sha256 or "", "wayback", at) if is_proven else row

        self._session.change(record.unique_code, captured)
        return existing is None

    def _holds(self, capture: Capture, version: Version) -> bool:
        return (
            self._index.compare(capture.for_ledger(self._context.settings.wayback_url), version) == "verified"
        )

    def _capture(self, version: Version, url: str, *, fresh: bool) -> Capture:
        try:
            with self._slots:
                return self._context.captures.capture(url, fresh=fresh)
        except TargetRefused as refusal:
            self._last_refused, self._last_refused_of, pdf = url, version.record, version.pdf
            just_worked = (
                pdf.source == "portal"
                and pdf.tried_at
                and abs(self._due.now - pdf.tried_at) < _JUST_DOWNLOADED
            )
            if just_worked and url == version.url == version.record.newest_url:
                raise ServiceFailure(refusal.code, _SHUT_OUT) from None
            raise

    def _record_failure(self, key: str, failure: Failure) -> None:
        place = self._failing.pop(key, 1) - 1
        self._session.change(
            key, lambda row, at: transitions.capture_failed(wanted_versions(row)[place], failure, at)
        )

    def _probe(self) -> None:
        """If the portal shuts Wayback out, the whole backlog would otherwise spend its attempts."""
        url, self._last_refused = self._last_refused, ""
        try:
            peek(self._context.source.fetch, url, self._last_refused_of)
        except RecordFault:
            return  # it is gone for us too
        raise ServiceFailure("wayback_shut_out", _SHUT_OUT)

    def _free_slots(self) -> int:
        try:
            return self._loop.call(self._context.captures.free_slots)
        except StopStage as refusal:
            self._loop.stop(refusal)
        except (ServiceFailure, Interrupted) as failure:
            log.info("Wayback does not say how many captures may run at once: %s", failure)
        return 1


def _address(version: Version) -> str:
    return version.record.newest_url if version.owns_row_capture else version.url
