"""Telling a lost copy from a service that shows none, by asking for copies that were there before."""

import heapq
import threading
import zlib
from collections.abc import Iterator
from contextlib import suppress

from gr_pipeline.domain import paths, remote_checks
from gr_pipeline.domain.due import sent_at
from gr_pipeline.domain.errors import RecordFault, ServiceFailure
from gr_pipeline.domain.versions import Holder, Version, first_version
from gr_pipeline.pipeline.capture_index import CaptureIndex
from gr_pipeline.runtime.session import Session
from gr_pipeline.storage.ledger import Ledger

WITNESSES = 5  # fewer may all be lost, so in a smaller archive the service is believed
_PRESENT = ("verified", "unverified")


class CopyWitnesses:
    """Asks archive.org or Wayback for other GRs' copies before one is taken for lost."""

    def __init__(self, session: Session) -> None:
        self.is_waived = False
        self._session, self._context = session, session.context
        self._chosen: dict[Holder, list[Version]] = {}
        self._choosing = threading.Lock()

    def prove_that_it_shows_copies(self, holder: Holder, key: str) -> None:
        """Raise if the holder shows none of the copies of other GRs than this one."""
        others = [] if self.is_waived else [it for it in self._of(holder) if it.record.unique_code != key]
        if len(others) >= WITNESSES and not any(self._is_shown(it, holder) for it in others):
            detail = f"{holder} shows none of {len(others)} other GRs' copies either, so this proves nothing"
            raise ServiceFailure("all_copies_missing", detail)

    def _of(self, holder: Holder) -> list[Version]:
        """They are spread over the ledger, since copies that were sent together may be lost together."""
        with self._choosing:
            if holder not in self._chosen:
                self._chosen[holder] = heapq.nsmallest(
                    WITNESSES + 1, self._once_there(holder), key=lambda it: zlib.crc32(it.record.key.encode())
                )
            return self._chosen[holder]

    def _once_there(self, holder: Holder) -> Iterator[Version]:
        """The copies that were verified or inherited. One that was only sent may never have arrived."""
        for version in map(first_version, Ledger(self._session.workspace.ledger)):
            self._context.stop.check_signal()
            if holder in version.claimed and (holder in version.verified or not sent_at(version, holder)):
                yield version

    def _is_shown(self, version: Version, holder: Holder) -> bool:
        with suppress(RecordFault, ServiceFailure):  # one that always fails must not silence the others
            if holder == "wayback":
                return CaptureIndex(self._context).compare(version.capture, version) in _PRESENT
            item = self._context.items.item(paths.identifier(version.record))
            return item is not None and remote_checks.in_item(version, item) in _PRESENT
        return False
