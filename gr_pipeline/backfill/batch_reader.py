"""Reading the text of a batch of PDFs before they are removed, while the next batch is fetched."""

import threading
from concurrent.futures import wait
from functools import partial

from gr_pipeline.backfill.borrowed_pdfs import BorrowedPdfs
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.versions import versions_of
from gr_pipeline.pipeline.extractor import Extractor
from gr_pipeline.runtime.session import Session
from gr_pipeline.services.stop_signal import HEARTBEAT, Work
from gr_pipeline.storage import pdf_files


class BatchReader:
    """Reads one batch at a time and gives its files back. Fetching never waits: the rest is left unread."""

    def __init__(self, session: Session, result: Result, borrowed: BorrowedPdfs) -> None:
        self._session, self._result, self._borrowed = session, result, borrowed
        self._extractor = Extractor(session, result)
        self._batches: list[Work[None]] = []
        self._overtaken, self._counting = threading.Event(), threading.Lock()

    def take(self, batch: list[str]) -> None:
        self._overtaken.set()
        self._overtaken = threading.Event()
        if self._session.context.settings.no_extract:
            self._count("removed", sum(map(self._borrowed.give_back, batch)))
        else:
            self._batches.append(Work(partial(self._read, batch, self._overtaken)))

    def close(self) -> None:
        """Let the last batch have the time that is left."""
        while wait(self._batches, HEARTBEAT).not_done and not self._session.context.stop.is_set:
            pass
        self._overtaken.set()
        self._extractor.close()
        for work in wait(self._batches, self._session.context.stop.grace).done:
            work.result()
        if unread := self._result.counters.get("unread"):
            self._result.note(
                f"There was no time to read the text of {unread:,} PDFs. "
                "`plan`, `download` and `extract` do that on any machine."
            )

    def _read(self, batch: list[str], overtaken: threading.Event) -> None:
        workspace, borrowed = self._session.workspace, self._borrowed
        for key in batch:
            for version in versions_of(record := self._session.ledger.get(key)):
                path = version.home_path
                if pdf_files.is_here(workspace, path) and self._extractor.is_due(record, version.sha256):
                    read = partial(self._extractor.read, record, workspace.file(path), version.sha256)
                    outcome = "skipped" if overtaken.is_set() else read()
                    self._count("unread" if outcome == "skipped" else outcome)
            self._count("removed", borrowed.give_back(key))

    def _count(self, name: str, amount: int = 1) -> None:
        with self._counting:
            self._result.count(name, amount)
