"""Backfill's archive stage follows the others: it uploads what they recover and links what they capture."""

import time
from dataclasses import replace

from gr_pipeline.holders.archive_org.stage import UploadToArchive
from gr_pipeline.net.stop_signal import HEARTBEAT
from gr_pipeline.run.side_by_side import has_company
from gr_pipeline.stages.backfill.borrowed_pdfs import BorrowedPdfs

_SECONDS_BETWEEN_PASSES = 600  # each reads every unfinished row


class CompleteItems(UploadToArchive):
    """Sends what is due, again and again, until the stages beside it have ended."""

    def _work(self) -> None:
        self._borrowed = BorrowedPdfs(self._session)
        super()._work()

    def _send_what_is_due(self) -> None:
        while True:
            is_last = not has_company()
            self._due = replace(self._due, now=self._session.now())
            super()._send_what_is_due()
            self._borrowed.give_back_all()  # the stage beside it may have sent them since
            next_pass = time.monotonic() + _SECONDS_BETWEEN_PASSES
            while has_company() and self._loop.is_open and time.monotonic() < next_pass:
                time.sleep(HEARTBEAT)
            if is_last or not self._loop.is_open:
                return

    def _upload(self, key: str) -> str:
        try:
            with self._borrowed.fetching(key):
                return super()._upload(key)
        finally:
            self._borrowed.give_back(key)

    def _create_without_document(self, key: str) -> str:
        with self._borrowed.fetching(key):
            return super()._create_without_document(key)
