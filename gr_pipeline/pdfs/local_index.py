"""The inventory of local PDFs, brought up to date and matched with the ledger."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gr_pipeline.domain import file_matching
from gr_pipeline.domain.file_matching import LocalPdf
from gr_pipeline.domain.lifecycle import Lifecycle, Progress
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.text import one_line
from gr_pipeline.runtime.session import Session
from gr_pipeline.storage.inventory import Inventory, hash_files

_SAVE_EVERY = 300.0  # a first scan takes hours, which a kill should not waste


class LocalPdfIndex:
    """The local PDFs of each GR, and those that belong to none."""

    def __init__(self, session: Session) -> None:
        self.inventory = Inventory(session.workspace)
        self.hashed = 0
        self.orphans: list[LocalPdf] = []
        self._session = session
        self._files_of: dict[str, list[LocalPdf]] = defaultdict(list)

    def of(self, record: GRInfo) -> list[LocalPdf]:
        return self._files_of.get(record.unique_code, [])

    def by_record(self) -> Iterator[tuple[GRInfo, list[LocalPdf]]]:
        for key, files in self._files_of.items():
            self._session.checkpoint()
            yield self._session.ledger.get(key), files

    def refresh(self) -> None:
        files, saved_at = self.inventory, time.monotonic()
        for file in hashing(self._session, self._session.workspace.root, files.drop_stale()):
            files.files[file.path] = file
            self.hashed += 1
            if time.monotonic() - saved_at > _SAVE_EVERY:
                self.save()
                saved_at = time.monotonic()
        self._find_owners()

    def save(self) -> None:
        self._session.write(self.inventory.save)

    def _find_owners(self) -> None:
        """By name; a file whose name says nothing belongs to the row that has its path or its hash."""
        files, ledger = self.inventory.files, self._session.ledger
        nameless: dict[str, list[LocalPdf]] = defaultdict(list)
        for file in files.values():
            self._session.checkpoint()
            found = file_matching.candidates(file, ledger.relatives, self._session.context.conventions)
            file.unique_code = found[0].unique_code if len(found) == 1 else None
            if file.unique_code is None:
                nameless[file.sha256].append(file)
        for record in ledger if nameless else ():
            self._session.checkpoint()
            for version in record.versions:
                for file in nameless.get(version.sha256 or "", ()):
                    file.unique_code = file.unique_code or record.unique_code
            for path in files.keys() & file_matching.named_paths(record):
                if files[path] in nameless.get(files[path].sha256, ()):
                    files[path].unique_code = record.unique_code
        for file in files.values():
            (self._files_of[file.unique_code] if file.unique_code else self.orphans).append(file)


@contextmanager
def indexed_pdfs(session: Session) -> Iterator[LocalPdfIndex]:
    """The inventory is saved on leaving, also when the run is cut short."""
    index = LocalPdfIndex(session)
    try:
        index.refresh()
        yield index
    finally:
        index.save()


def hashing(session: Session, folder: Path, paths: list[str]) -> Iterator[LocalPdf]:
    """Hash files where the user can watch it and stop it. One that cannot be read fails the run."""
    progress = Progress(status=Lifecycle.RUNNING, total=len(paths), started_at=session.now())
    session.context.tracker.show("hash", progress)

    def unreadable(path: str, error: OSError) -> None:
        progress.count_failure()
        message = f"It cannot be read ({error.strerror}). Check the disk and its permissions."
        session.result.problem(one_line(path), "unreadable", message, makes="failed")

    for file in hash_files(folder, paths, unreadable):
        yield file
        progress.done += 1
        session.context.stop.check()
    progress.end(Lifecycle.COMPLETED, session.now())
