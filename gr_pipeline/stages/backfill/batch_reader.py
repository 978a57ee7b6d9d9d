"""Backfill's reading: each batch of PDFs before it is removed, then those in the dataset that are due."""

import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path

from gr_pipeline.errors import Failure, Interrupted, RecordFault, WorkspaceError
from gr_pipeline.holders.stage import BorrowedPdfs
from gr_pipeline.ledger.versions import Version, version_with, versions_of
from gr_pipeline.net.stop_signal import HEARTBEAT, Work
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session
from gr_pipeline.stages.extractor import Extractor
from gr_pipeline.text.dataset import fetch_pdf
from gr_pipeline.workspace import pdf_files

_PDFS_AT_ONCE = 200  # that are fetched only to be read; about 160 MB


class BatchReader:
    """Reads one batch at a time and gives its files back. Fetching never waits: the rest stays due."""

    def __init__(self, session: Session, result: Result, borrowed: BorrowedPdfs) -> None:
        self._session, self._result, self._context = session, result, session.context
        self._borrowed = borrowed
        self._extractor = Extractor(session, result)
        self._reads = bool(self._context.conventions.read_facts) and not self._context.settings.no_extract
        self._batches: list[Work[None]] = []
        self._overtaken = threading.Event()
        self._turn, self._counting = threading.Lock(), threading.Lock()
        self._bytes_fetched = 0
        self._left: set[tuple[str, str | None]] = set()  # the codes and checksums of PDFs that are due

    def take(self, batch: list[str]) -> None:
        self._overtaken.set()
        self._overtaken = threading.Event()
        if self._reads:
            self._batches.append(Work(partial(self._read_batch, batch, self._overtaken.is_set)))
        else:
            self._give_back(batch)

    def use_spare_time(self) -> None:
        """Once the dataset has every PDF, read those that are due, for as long as the run lasts."""
        if self._reads and not self._session.dry_run:
            self._wait_for_batches()
            self._batches.append(Work(self._catch_up))

    def close(self) -> None:
        """Let the last batch have the time that is left."""
        self._wait_for_batches()
        self._overtaken.set()
        self._extractor.close()
        for work in wait(self._batches, self._context.stop.grace).done:
            work.result()
        if self._left:
            self._result.note(f"PDFs whose text is left for a later backfill to read: {len(self._left):,}.")

    def _wait_for_batches(self) -> None:
        while wait(self._batches, HEARTBEAT).not_done and not self._context.stop.is_set:
            pass

    def _read_batch(self, batch: list[str], is_over: Callable[[], bool]) -> None:
        workspace = self._session.workspace
        with self._turn:
            due = [it for key in batch for it in self._due(key) if pdf_files.is_here(workspace, it.home_path)]
            names = set(map(_name, due))
            self._left |= names
            self._read_all(due, lambda version: workspace.file(version.home_path), is_over)
            self._count("unread", len(names & self._left))
        self._give_back(batch)

    def _catch_up(self) -> None:
        due = self._due_in_dataset()
        self._left.update(due)
        due = due[: self._session.options.limit]
        while due and not self._is_spent():
            some, due = due[:_PDFS_AT_ONCE], due[_PDFS_AT_ONCE:]
            versions = (version_with(self._session.ledger.get(key), sha256) for key, sha256 in some)
            with tempfile.TemporaryDirectory() as folder:
                self._read_all(list(filter(None, versions)), partial(self._get, Path(folder)), self._is_spent)

    def _due_in_dataset(self) -> list[tuple[str, str]]:
        """Codes and checksums: first the PDFs that were never read, and of those the newest."""
        found = []
        for key in self._session.ledger.keys():  # noqa: SIM118
            if self._is_spent():
                return []
            for version in self._due(key):
                record = version.record
                if version.sha256 and version.pdf.on_hub and self._session.options.selection.takes(record):
                    is_unread = self._extractor.due.earlier(record, version.sha256) is None
                    found.append((is_unread, record.gr_date or date.min, key, version.sha256))
        return [(key, sha256) for *_, key, sha256 in sorted(found, reverse=True)]

    def _due(self, key: str) -> list[Version]:
        record = self._session.ledger.get(key)
        return [version for version in versions_of(record) if self._extractor.is_due(record, version.sha256)]

    def _read_all(
        self, due: list[Version], get: Callable[[Version], Path], is_over: Callable[[], bool]
    ) -> None:
        def read(version: Version) -> None:
            with suppress(Interrupted):
                outcome = self._extractor.read(version.record, get(version), version.sha256)
                if outcome != "skipped":
                    self._count(outcome)
                    self._left.discard(_name(version))

        self._extractor.workers.each(due, read, is_over)
        self._extractor.finish(is_over)

    def _get(self, folder: Path, version: Version) -> Path:
        """Raises `Interrupted` for a PDF that is left for a later run."""
        if pdf_files.is_here(self._session.workspace, version.home_path):
            return self._session.workspace.file(version.home_path)
        with self._counting:
            self._bytes_fetched += version.pdf.size or 0
        try:
            return fetch_pdf(self._context, version, Path(tempfile.mkdtemp(dir=folder)))
        except RecordFault as fault:
            self._result.warn(f"The dataset did not give the PDF of {version.record.key} to read ({fault}).")
        except (Failure, WorkspaceError, OSError) as failure:
            self._overtaken.set()
            self._result.warn(f"Reading the dataset's PDFs has stopped ({failure}). A later run goes on.")
        raise Interrupted

    def _is_spent(self) -> bool:
        """Whether the spare time, or the bytes that the run may download, are used up."""
        budget = self._session.byte_budget
        if budget is not None and self._session.bytes_downloaded + self._bytes_fetched >= budget:
            return True
        return self._overtaken.is_set() or self._context.stop.is_set or self._extractor.has_failed

    def _give_back(self, batch: list[str]) -> None:
        self._count("removed", sum(map(self._borrowed.give_back, batch)))

    def _count(self, name: str, amount: int = 1) -> None:
        with self._counting:
            if amount:
                self._result.count(name, amount)


def _name(version: Version) -> tuple[str, str | None]:
    return version.record.unique_code, version.sha256
