"""Backfill's archive stage follows the others: it uploads what they recover and links what they capture."""

import time
from dataclasses import replace

from gr_pipeline.backfill.borrowed_pdfs import BorrowedPdfs
from gr_pipeline.pipeline.archive import UploadToArchive
from gr_pipeline.services.stop_signal import HEARTBEAT

_SECONDS_BETWEEN_PASSES = 600  # each reads every unfinished row


class CompleteItems(UploadToArchive):
    """Sends what is due, again and again, until the stages beside it have ended."""

    def _send_what_is_due(self) -> None:
        while True:
            is_last, self._due = self._session.at_work <= 1, replace(self._due, now=self._session.now())
            super()._send_what_is_due()
            next_pass = time.monotonic() + _SECONDS_BETWEEN_PASSES
            while self._session.at_work > 1 and self._loop.is_open and time.monotonic() < next_pass:
                time.sleep(HEARTBEAT)
            if is_last or not self._loop.is_open:
                return

    def _upload(self, key: str) -> str:
        borrowed = self._session.shared(BorrowedPdfs)
        try:
            with borrowed.fetching(key):
                return super()._upload(key)
        finally:
            borrowed.give_back(key)
