"""The inventory, brought up to date and matched with the ledger. The custody commands start from it."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gr_pipeline.commands.run import Run
from gr_pipeline.domain import filing
from gr_pipeline.domain.filing import LocalFile
from gr_pipeline.domain.lifecycle import Lifecycle, Progress
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.text import one_line
from gr_pipeline.storage.inventory import Inventory, hash_files

_SAVE_EVERY = 300.0  # a first scan takes hours, which a kill should not waste


class Holdings:
    def __init__(self, run: Run) -> None:
        self.inventory = Inventory(run.workspace)
        self.hashed = 0
        self.orphans: list[LocalFile] = []
        self._run = run
        self._files_of: dict[str, list[LocalFile]] = defaultdict(list)

    def of(self, record: GRInfo) -> list[LocalFile]:
        return self._files_of.get(record.unique_code, [])

    def by_record(self) -> Iterator[tuple[GRInfo, list[LocalFile]]]:
        for key, files in self._files_of.items():
            self._run.check_in()
            yield self._run.ledger.get(key), files

    def refresh(self) -> None:
        files, saved_at = self.inventory, time.monotonic()
        for file in hashing(self._run, self._run.workspace.root, files.drop_stale()):
            files.files[file.path] = file
            self.hashed += 1
            if time.monotonic() - saved_at > _SAVE_EVERY:
                self.save()
                saved_at = time.monotonic()
        self._find_owners()

    def save(self) -> None:
        if not self._run.dry_run:
            self.inventory.save()

    def _find_owners(self) -> None:
        """By name; a file whose name says nothing belongs to the row that has its path or its hash."""
        files, ledger = self.inventory.files, self._run.ledger
        nameless: dict[str, list[LocalFile]] = defaultdict(list)
        for file in files.values():
            self._run.check_in()
            found = filing.candidates(file, ledger.relatives)
            file.unique_code = found[0].unique_code if len(found) == 1 else None
            if file.unique_code is None:
                nameless[file.sha256].append(file)
        for record in ledger if nameless else ():
            self._run.check_in()
            for version in record.versions:
                for file in nameless.get(version.sha256 or "", ()):
                    file.unique_code = file.unique_code or record.unique_code
            for path in files.keys() & filing.named_paths(record):
                if files[path] in nameless.get(files[path].sha256, ()):
                    files[path].unique_code = record.unique_code
        for file in files.values():
            (self._files_of[file.unique_code] if file.unique_code else self.orphans).append(file)


@contextmanager
def holdings_of(run: Run) -> Iterator[Holdings]:
    """The inventory is saved on leaving, also when the run is cut short."""
    holdings = Holdings(run)
    try:
        holdings.refresh()
        yield holdings
    finally:
        holdings.save()


def hashing(run: Run, folder: Path, paths: list[str]) -> Iterator[LocalFile]:
    """Hash files where the user can watch it and stop it. One that cannot be read fails the run."""
    progress = Progress(status=Lifecycle.RUNNING, total=len(paths), started_at=run.now())
    run.context.board.show("hash", progress)

    def unreadable(path: str, error: OSError) -> None:
        progress.count_failure()
        message = f"It cannot be read ({error.strerror}). Check the disk and its permissions."
        run.result.problem(one_line(path), "unreadable", message, makes="failed")

    for file in hash_files(folder, paths, unreadable):
        yield file
        progress.done += 1
        run.context.halt.check()
    progress.end(Lifecycle.COMPLETED, run.now())
