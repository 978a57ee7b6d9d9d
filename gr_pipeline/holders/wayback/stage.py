"""The Wayback stage: reuse a capture of each downloaded PDF, or have one made."""

import logging
from contextlib import closing

from gr_pipeline.errors import Failure, Interrupted, ServiceFailure, StopStage
from gr_pipeline.holders.clients import wayback_client
from gr_pipeline.holders.stage import StageCommand
from gr_pipeline.holders.wayback.holder import CaptureHolder, address_to_capture
from gr_pipeline.holders.wayback.index import LookAhead
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import wanted_versions

log = logging.getLogger(__name__)

_WAITING = 3  # threads that have a GR ready for the next free slot


class CaptureOnWayback(StageCommand):
    """Gives each version of a GR a capture in the Wayback Machine."""

    name = "wayback"
    holder = "wayback"
    job = "wayback"

    def _client(self) -> object:
        return wayback_client(self._context)

    def _work(self) -> None:
        self._loop.result.start_counting("captured", "reused")
        self._verify_earlier_copies(CaptureHolder(self._session))
        (keys,) = self._queues("wayback", self._due.capture)
        slots = 1
        if keys and not self._session.dry_run:
            slots = self._free_slots()
        self._holder = CaptureHolder(self._session, slots)
        self._failing: dict[str, int] = {}  # the number of the version that each GR in hand is at
        taken = keys[: self._options.limit]
        index = self._holder.index_for(record.newest_url for record in self._ledger.records(taken))
        self._look_ahead = LookAhead(index, self._ledger.records(taken), self._lookups)
        step = self._step(
            "wayback",
            keys,
            self._preserve,
            record_failure=self._record_failed_capture,
            at_once=slots + _WAITING,
            neutral_outcomes=("reused",),
        )
        with closing(index):
            self._loop.work_through(step)

    def _lookups(self, record: GRInfo) -> list[tuple[str, str]]:
        return [(address_to_capture(version), version.pdf.hash) for version in self._due.uncaptured(record)]

    def _preserve(self, key: str) -> str:
        """The version that the portal gives now goes first, since only it can still be captured."""
        outcome = "reused"
        self._look_ahead.advance()
        uncaptured = self._due.uncaptured(self._ledger.get(key))
        for version in sorted(uncaptured, key=lambda it: not it.owns_row_capture):
            self._failing[key] = version.number
            if self._holder.send([version]):
                outcome = "captured"
        self._failing.pop(key, None)
        return outcome

    def _record_failed_capture(self, key: str, failure: Failure) -> None:
        place = self._failing.pop(key, 1) - 1
        self._session.change(
            key, lambda row, at: wanted_versions(row)[place].with_failed_capture(failure, at)
        )

    def _free_slots(self) -> int:
        try:
            return self._loop.call(wayback_client(self._context).free_slots)
        except StopStage as refusal:
            self._loop.stop(refusal)
        except (ServiceFailure, Interrupted) as failure:
            log.info("Wayback does not say how many captures may run at once: %s", failure)
        return 1
