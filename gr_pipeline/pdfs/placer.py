"""Giving a local file its proper place, for `sort` and `import-pdfs`."""

from dataclasses import replace
from pathlib import Path

from gr_pipeline.domain import file_matching
from gr_pipeline.domain.errors import RecordFault
from gr_pipeline.domain.file_matching import LocalPdf
from gr_pipeline.domain.paths import beside, pdf_path
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.runtime.session import Session
from gr_pipeline.storage import pdf_files
from gr_pipeline.storage.inventory import Inventory


class PdfPlacer:
    """Puts PDFs in their places. In a dry run only the inventory in memory changes."""

    def __init__(self, session: Session, inventory: Inventory) -> None:
        self.inventory = inventory
        self._session = session

    def has(self, path: str | None, sha256: str | None = None) -> bool:
        file = self.inventory.files.get(path or "")
        return file is not None and sha256 in (None, file.sha256)

    def place_for(self, record: GRInfo, file: LocalPdf) -> str:
        """The proper path, or the one beside it where that holds other bytes."""
        wanted, marked = file_matching.proper_path(record, file), beside(pdf_path(record), file.sha256)
        named = file_matching.named_paths(record)
        if marked in named or (self.has(marked, file.sha256) and not self.has(wanted, file.sha256)):
            return marked
        is_taken = self.has(wanted) and not self.has(wanted, file.sha256)
        is_recorded_there = wanted in named and named[wanted].sha256 == file.sha256
        return marked if is_taken and not is_recorded_there else wanted

    def put(self, record: GRInfo, file: LocalPdf, source: Path, place: str, *, link: bool = False) -> None:
        """Leave `source` as it is, and have its bytes at `place` too."""
        if self.has(place) and not self.has(place, file.sha256):
            raise RecordFault("conflict", f"{place} holds other bytes. Run `gr-pipeline audit --repair`.")
        if self._session.dry_run:
            self.inventory.files.setdefault(place, replace(file, path=place))
            return
        try:
            pdf_files.duplicate(source, self._session.workspace.file(place), file.sha256, link=link)
        except RecordFault:
            for path in self.inventory.files.keys() & {file.path, place}:
                self.inventory.files[path].mtime_ns = 0  # so that the next run hashes it again
            message = f"It or {place} has changed since it was hashed. Run the command again."
            raise RecordFault("changed", message) from None
        if not self.has(place):
            self.inventory.add(place, file.sha256, record.unique_code)
