"""The index of the PDFs on this machine: their hashes, the GRs that they belong to, and their places.

`inventory.jsonl` keeps the hashes, so that only a file that has changed is hashed again.
"""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from gr_pipeline.errors import RecordFault, WorkspaceError
from gr_pipeline.files import atomic_file, stamp
from gr_pipeline.ledger.crawl_state import Lifecycle, Progress
from gr_pipeline.ledger.paths import beside, pdf_path
from gr_pipeline.ledger.reader import read_models
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.run.session import Session
from gr_pipeline.values import one_line
from gr_pipeline.workspace import matching, pdf_files
from gr_pipeline.workspace.matching import LocalPdf

_SAVE_EVERY = 300.0  # a first scan takes hours, which a kill should not waste
_LOCAL_PDF = TypeAdapter(LocalPdf)


class LocalPdfIndex:
    """The local PDFs of each GR, and those that belong to none. In a dry run it changes only in memory."""

    def __init__(self, session: Session) -> None:
        """Until `refresh`, it has the files as they were last seen."""
        self.files: dict[str, LocalPdf] = {}  # by path
        self.hashed = 0
        self.orphans: list[LocalPdf] = []
        self._session = session
        self._inventory = session.workspace.documents / "inventory.jsonl"
        self._files_of: dict[str, list[LocalPdf]] = defaultdict(list)
        with suppress(WorkspaceError):  # it is only a cache, so what is damaged is dropped
            for file in read_models(self._inventory, _parse, lambda _number, _cause: None):
                self.files[file.path] = file

    def of(self, record: GRInfo) -> list[LocalPdf]:
        return self._files_of.get(record.unique_code, [])

    def by_record(self) -> Iterator[tuple[GRInfo, list[LocalPdf]]]:
        for key, files in self._files_of.items():
            self._session.checkpoint()
            yield self._session.ledger.get(key), files

    def has(self, path: str | None, sha256: str | None = None) -> bool:
        file = self.files.get(path or "")
        return file is not None and sha256 in (None, file.sha256)

    def has_other(self, path: str | None, sha256: str) -> bool:
        return self.has(path) and not self.has(path, sha256)

    def place_for(self, record: GRInfo, file: LocalPdf) -> str:
        """The proper path, or the one beside it where that holds other bytes."""
        wanted, marked = matching.proper_path(record, file), beside(pdf_path(record), file.sha256)
        named = matching.named_paths(record)
        if marked in named or (self.has(marked, file.sha256) and not self.has(wanted, file.sha256)):
            return marked
        is_recorded_there = wanted in named and named[wanted].sha256 == file.sha256
        if self.has_other(wanted, file.sha256) and not is_recorded_there:
            return marked
        return wanted

    def put(self, record: GRInfo, file: LocalPdf, source: Path, place: str, *, link: bool = False) -> None:
        """Leave `source` as it is, and have its bytes at `place` too."""
        if self.has_other(place, file.sha256):
            raise RecordFault("conflict", f"{place} holds other bytes. Run `gr-pipeline audit --repair`.")
        if self._session.dry_run:
            self.files.setdefault(place, replace(file, path=place))
            return
        try:
            pdf_files.duplicate(source, self._session.workspace.file(place), file.sha256, link=link)
        except RecordFault:
            for path in self.files.keys() & {file.path, place}:
                self.files[path].mtime_ns = 0  # so that the next run hashes it again
            message = f"It or {place} has changed since it was hashed. Run the command again."
            raise RecordFault("changed", message) from None
        if not self.has(place):
            self.add(place, file.sha256, record.unique_code)

    def add(self, path: str, sha256: str, unique_code: str) -> None:
        """Note a file that has just been written and checked."""
        status = self._session.workspace.file(path).stat()
        self.files[path] = LocalPdf(path, sha256, status.st_size, status.st_mtime_ns, unique_code)

    def refresh(self) -> None:
        saved_at = time.monotonic()
        for file in hashing(self._session, self._session.workspace.root, self._drop_stale()):
            self.files[file.path] = file
            self.hashed += 1
            if time.monotonic() - saved_at > _SAVE_EVERY:
                self.save()
                saved_at = time.monotonic()
        self._find_owners()

    def save(self) -> None:
        if self._session.dry_run:
            return
        with atomic_file(self._inventory) as target:
            for _, file in sorted(self.files.items()):
                fields = {name: getattr(file, name) for name in LocalPdf.__dataclass_fields__}
                target.write(json.dumps(fields).encode() + b"\n")

    def _drop_stale(self) -> list[str]:
        """Forget the files that have gone or changed, and return the paths that need hashing."""
        workspace = self._session.workspace
        current, unknown = {}, []
        for path in pdf_files.local_pdfs(workspace):
            file = self.files.pop(path, None)
            if file and stamp(f"{workspace.root}/{path}") == (file.size, file.mtime_ns):
                current[file.path] = file
            else:
                unknown.append(path)
        self.files = current
        return unknown

    def _find_owners(self) -> None:
        """By name; a file whose name says nothing belongs to the row that has its path or its hash."""
        files, ledger = self.files, self._session.ledger
        nameless: dict[str, list[LocalPdf]] = defaultdict(list)
        for file in files.values():
            self._session.checkpoint()
            found = matching.candidates(file, ledger.relatives, self._session.context.conventions)
            if len(found) == 1:
                file.unique_code = found[0].unique_code
            else:
                file.unique_code = None
                nameless[file.sha256].append(file)
        if nameless:
            self._match_by_row(nameless)
        for file in files.values():
            if file.unique_code:
                self._files_of[file.unique_code].append(file)
            else:
                self.orphans.append(file)

    def _match_by_row(self, nameless: dict[str, list[LocalPdf]]) -> None:
        """`nameless` has the files by their hash."""
        files = self.files
        for record in self._session.ledger:
            self._session.checkpoint()
            for version in record.versions:
                for file in nameless.get(version.sha256 or "", ()):
                    file.unique_code = file.unique_code or record.unique_code
            for path in files.keys() & matching.named_paths(record):
                if files[path] in nameless.get(files[path].sha256, ()):
                    files[path].unique_code = record.unique_code


def _parse(line: bytes) -> LocalPdf:
    """Pydantic's own JSON parser refuses the escapes of a name that is not UTF-8."""
    return _LOCAL_PDF.validate_python(json.loads(line))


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

    for file in pdf_files.hash_files(folder, paths, unreadable):
        yield file
        progress.done += 1
        session.context.stop.check()
    progress.end(Lifecycle.COMPLETED, session.now())
