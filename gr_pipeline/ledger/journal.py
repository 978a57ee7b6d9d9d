"""The journal."""

import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from gr_pipeline.files import atomic_file, put_in_place, writing_to

_ROW_STARTS_AT = 9


def checksum(row: bytes) -> bytes:
    return b"%08x" % zlib.crc32(row)


class Journal:
    """What a run has saved since it last rewrote the year files. Whoever changes it holds the lock.

    It is a folder outside git. `rows.log` only grows, and each line is the checksum of the row in the year
    file, a space, and the row that replaces it. Files that rely on those rows, such as the crawl state, wait
    beside it.
    """

    def __init__(self, folder: Path, documents: Path) -> None:
        self.folder, self._documents = folder, documents
        self._rows = folder / "rows.log"
        self._end = 0  # of the last whole line

    def exists(self) -> bool:
        return self._rows.exists()

    def append(self, changes: Iterable[tuple[bytes, bytes]]) -> list[int]:
        """Put pairs of a stored row and its replacement on disk. Gives an offset for each, for `row_at`."""
        if not self.exists():
            self.discard_documents()  # if any are there, somebody has deleted their rows
            with atomic_file(self._rows):
                self._end = 0
        offsets = []
        with writing_to(self._rows), self._rows.open("r+b") as file:
            file.truncate(file.seek(self._end))  # a write that failed may have left half a line
            for stored, row in changes:
                offsets.append(file.tell())
                file.write(b"%b %b\n" % (checksum(stored), row))
            file.flush()
            os.fsync(file.fileno())
            self._end = file.tell()
        return offsets

    def entries(self) -> Iterator[tuple[int, bytes, bytes]]:
        """The offset, checksum and row of each whole line. A cut last line was never saved."""
        self._end = 0
        with self._rows.open("rb") as file:
            for line in file:
                if line.endswith(b"\n"):
                    yield self._end, line[: _ROW_STARTS_AT - 1], line[_ROW_STARTS_AT:-1]
                    self._end += len(line)

    def row_at(self, offset: int) -> bytes:
        with self._rows.open("rb", 4096) as file:
            file.seek(offset + _ROW_STARTS_AT)
            return file.readline()[:-1]

    def place_for(self, document: Path) -> Path:
        """Where to write a file that must not be ahead of the year files."""
        return self.folder / document.name if self.exists() else document

    def discard_documents(self) -> None:
        for waiting in self._waiting():
            with writing_to(waiting):
                waiting.unlink()

    def close(self) -> None:
        """The year files have every row now. A document that somebody has since replaced stays theirs."""
        if not self.exists():
            return
        for waiting in self._waiting():
            document = self._documents / waiting.name
            if not document.exists() or document.stat().st_mtime_ns <= waiting.stat().st_mtime_ns:
                put_in_place(waiting, document)
        self.discard_documents()
        with writing_to(self._rows):
            self._rows.unlink()

    def _waiting(self) -> list[Path]:
        return sorted(self.folder.glob("*.json"), reverse=True)  # the crawl state last
