"""Reads and writes `LFS/text/YYYY-MM/<run>.jsonl.gz`.

Each row is a gzip member of its own, and the GR's facts say where it starts. So one row can be read alone,
and the whole is still an ordinary gzip file.
"""

import gzip
import json
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import NamedTuple

from pydantic import BaseModel

from gr_pipeline.errors import WorkspaceError
from gr_pipeline.files import atomic_file, stamp
from gr_pipeline.ledger.facts import Facts, FactsStore, TextPlace
from gr_pipeline.text.results import unread_share
from gr_pipeline.values import json_line
from gr_pipeline.workspace.folders import Workspace
from gr_pipeline.workspace.run_files import new_run_id

TEXT_FILES = "LFS/text/*/*.jsonl.gz"
TEXT_FEATURES = [
    {"name": "unique_code", "dtype": "string"},
    {"name": "sha256", "dtype": "string"},
    {"name": "extractor", "dtype": "int64"},
    {"name": "machine_extracted", "dtype": "bool"},
    {"name": "read", "list": "string"},
    {"name": "text", "list": "string"},
    {"name": "english", "list": "string"},
    {"name": "origin", "dtype": "string"},
    {"name": "licence", "dtype": "string"},
    {"name": "credit", "dtype": "string"},
]
_MOST_UNREAD = 0.1  # of the words of our page, if it is to replace an imported one
# Small enough to fetch for the sake of one GR, and large enough that all GRs need under a thousand files.
FILE_BYTES = 2_000_000


class TextRow(BaseModel):
    """A row of a text file: our reading of one PDF, or an imported text. The lists have an entry a page."""

    unique_code: str
    sha256: str  # of the PDF, or "" for an imported text
    extractor: int = 0
    machine_extracted: bool = True
    read: list[str]
    text: list[str]
    english: list[str] = []
    origin: str | None = None
    licence: str | None = None
    credit: str | None = None


class Page(NamedTuple):
    """One page: how it was read, and its text, which is "" if it is `unreadable` or `empty`."""

    read: str
    text: str


@dataclass(frozen=True)
class GrText:
    """The best text that we have of a GR. The last three fields concern imported pages and the English."""

    pages: tuple[Page, ...]
    english: tuple[str, ...] = ()  # a machine translation, page by page
    origin: str | None = None
    licence: str | None = None
    credit: str | None = None

    @property
    def texts(self) -> list[str]:
        return [page.text for page in self.pages]


class TextStore:
    """The text files on this machine. A damaged one raises `WorkspaceError`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def files(self) -> dict[str, tuple[int, int] | None]:
        """Each file's path in the workspace, with its size and time."""
        paths = sorted(self._workspace.root.glob(TEXT_FILES))
        return {self._workspace.relative(path): stamp(path) for path in paths}

    def has(self, file: str) -> bool:
        return self._workspace.file(file).is_file()

    def of(self, facts: Facts) -> GrText | None:
        """The text of the GR that has these current facts, or None if none of it is on this machine."""
        return self.at(facts.text_places)

    def at(self, places: Iterable[TextPlace]) -> GrText | None:
        """The same, for a caller that has kept the facts' `text_places`."""
        return best_text(self._row(place) for place in places if self.has(place.file))

    def _row(self, place: TextPlace) -> TextRow:
        """The first release stored no offsets, so its files are read from their start."""
        path = self._workspace.file(place.file)
        try:
            with path.open("rb") as packed:
                packed.seek(place.offset or 0)
                with gzip.open(packed) as lines:
                    for fields in map(json.loads, lines):
                        if (fields["unique_code"], fields["sha256"]) == (place.unique_code, place.sha256):
                            return TextRow.model_validate(fields)
            raise LookupError("the row is missing")
        except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
            raise WorkspaceError(
                f"{path} is damaged ({type(error).__name__}). Move it away, "
                "then run `gr-pipeline download --texts` or `gr-pipeline extract`."
            ) from None


def best_text(rows: Iterable[TextRow]) -> GrText | None:
    """Our own reading of each page, and the imported one where we have none."""
    own = imported = None
    for row in rows:
        if row.origin:
            imported = row
        else:
            own = row
    if own and not imported:
        return GrText(tuple(_pages(own)))
    if not imported:
        return None
    pages = _pages(own or imported)
    if own and len(pages) == len(imported.text):  # otherwise it is the text of another version
        for number, theirs in enumerate(_pages(imported)):
            ours = pages[number].text
            if theirs.text and (not ours or unread_share(ours) > _MOST_UNREAD):
                pages[number] = theirs
    return GrText(tuple(pages), tuple(imported.english), imported.origin, imported.licence, imported.credit)


def _pages(row: TextRow) -> list[Page]:
    return list(map(Page, row.read, row.text))


class TextWriter:
    """Call `add` for each text, and `save` at the end. It never writes a file's name twice."""

    def __init__(self, workspace: Workspace, now: datetime, run_id: str | None = None) -> None:
        self._workspace = workspace
        stem = f"LFS/text/{now:%Y-%m}/{run_id or new_run_id(now)}"
        names = (f"{stem}-{part}.jsonl.gz" for part in count(1))
        self._free_names = (name for name in names if not workspace.file(name).exists())
        self._name, self._packed = next(self._free_names), bytearray()
        self._unsaved: dict[str, list[Facts]] = defaultdict(list)

    def add(self, partition: str, facts: Facts, text: TextRow | None) -> None:
        """`partition` is the record's. Without `text`, the facts are stored as they are."""
        if text:
            facts = facts.model_copy(update={"text_file": self._name, "text_offset": len(self._packed)})
            line = json_line(text.model_dump()).encode(errors="replace") + b"\n"
            self._packed += gzip.compress(line, compresslevel=6, mtime=0)
        self._unsaved[partition].append(facts)
        if len(self._packed) >= FILE_BYTES:
            self._write_file()

    def save(self) -> None:
        self._write_file()
        for partition in list(self._unsaved):
            FactsStore(self._workspace.facts).put(partition, self._unsaved.pop(partition))

    def _write_file(self) -> None:
        if self._packed:
            with atomic_file(self._workspace.file(self._name)) as file:
                file.write(self._packed)
            self._name, self._packed = next(self._free_names), bytearray()
