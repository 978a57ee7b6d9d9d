"""The Wayback stage: reuse a capture of each downloaded PDF, or have one made."""

import logging
import threading

from gr_pipeline.domain import transitions
from gr_pipeline.domain.capture import Capture
from gr_pipeline.domain.errors import Interrupted, RecordFault, ServiceFailure, StopStage
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.pipeline.pdf_fetcher import PdfFetcher
from gr_pipeline.pipeline.stage import StageCommand
from gr_pipeline.runtime.stage_loop import Step
from gr_pipeline.services.spn_replies import TargetRefused

log = logging.getLogger(__name__)

_SHUT_OUT = "the portal refuses Wayback a PDF that it gives us"
_RECENT_SECONDS = 12 * 3600  # the jobs of one workflow run on different machines, hours apart


class CaptureOnWayback(StageCommand):
    """Gives each downloaded PDF a capture in the Wayback Machine."""

    name = "wayback"
    service = "captures"

    def _work(self) -> None:
        self._loop.result.start_counting("captured", "reused")
        (keys,) = self._queues("wayback", self._due.capture)
        slots = self._free_slots() if keys and not self._session.dry_run else 1
        self._last_refused = ""
        self._slots = threading.Semaphore(slots)
        # One more thread than slots looks the next PDF up while the others wait for their captures.
        step = Step(keys, self._preserve, self._failed("wayback"), at_once=slots + 1, probe=self._probe)
        self._loop.work_through(step)

    def _probe(self) -> None:
        """If the portal shuts Wayback out, the whole backlog would otherwise spend its attempts."""
        url, self._last_refused = self._last_refused, ""
        try:
            PdfFetcher(self._session).probe(url)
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

    def _preserve(self, key: str) -> str:
        record, wayback = self._ledger.get(key), self._context.captures
        existing = wayback.find(record.newest_url, record.download.hash)
        capture = (existing or self._capture(record)).for_ledger(self._context.settings.wayback_url)
        self._session.change(key, lambda row, at: transitions.captured(row, capture, at))
        return "reused" if existing else "captured"

    def _capture(self, record: GRInfo) -> Capture:
        try:
            with self._slots:
                return self._context.captures.capture(record.newest_url)
        except TargetRefused as refusal:
            self._last_refused = record.newest_url
            download = record.download
            age = (self._due.now - download.tried_at).total_seconds() if download.tried_at else None
            if download.source == "portal" and age is not None and age < _RECENT_SECONDS:
                raise ServiceFailure(refusal.code, _SHUT_OUT) from None
            raise
