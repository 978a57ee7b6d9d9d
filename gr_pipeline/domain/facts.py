"""What a machine read from one PDF: a row of `import/documents/facts/`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from gr_pipeline.domain.json_lines import json_line
from gr_pipeline.domain.record import GRInfo

_TEXT_FILE = re.compile(r"LFS/text/[\w-]+/[\w-][\w.-]*\.jsonl\.gz", re.ASCII)
HEADING_FIELDS = ("subject", "number", "cites", "corrigendum")
_RARE_FIELDS = ("corrigendum", "ocr_due", "origin", "english", "text_sha256")  # stored only when set
_WITHOUT_TEXT = ("unreadable", "empty")


def is_text_file(path: str) -> bool:
    return bool(_TEXT_FILE.fullmatch(path))


class TextPlace(NamedTuple):
    """Where one text of a GR is stored. The first release stored no `offset`."""

    file: str
    offset: int | None
    unique_code: str
    sha256: str


class _Part(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True)


class Cited(_Part):
    """An entry in a GR's list of earlier orders: as written, and the number and ISO date in it."""

    text: str
    number: str | None = None
    date: str | None = None


class Signed(_Part):
    """What a digital signature says of itself. Its validity is not checked."""

    signer: str | None = None
    time: str | None = None
    covers_whole_file: bool = False


class Facts(_Part):
    """The facts of one PDF of a GR, or of its imported text. The PDF is the authority."""

    unique_code: str  # as in the ledger
    subject: str | None = None
    number: str | None = None
    sha256: str  # "" for an imported text
    extractor: int = 0
    machine_extracted: bool = True
    pages: int = 0
    read: tuple[str, ...] = ()  # how each page was read
    cites: tuple[Cited, ...] = ()
    signatures: tuple[Signed, ...] = ()
    error: str | None = None  # why the PDF could not be read
    text_file: str | None = None  # the file under LFS/text/ that holds its pages
    text_offset: int | None = None  # the byte at which its row starts there
    corrigendum: bool = False  # its heading says so
    ocr_due: tuple[int, ...] = ()  # the numbers of the pages that lacked time or Tesseract
    origin: str | None = None  # of an imported text, as are the next two
    english: bool = False  # it comes with a translation
    text_sha256: str | None = None
    imported: "Facts | None" = Field(default=None, exclude=True)  # set by `current_facts`, and never stored

    @property
    def has_text(self) -> bool:
        """Whether any page has text, ours or imported."""
        if self.imported and self.imported.has_text:
            return True
        return any(method not in _WITHOUT_TEXT for method in self.read)

    @property
    def from_ocr(self) -> bool:
        """Whether OCR read the first page, and so may have misread the figures in the number and dates."""
        if self.imported and self.imported.number and self.imported.number == self.number:
            return True
        return self.read[:1] in (("ocr",), ("imported",))

    @property
    def text_places(self) -> tuple[TextPlace, ...]:
        """Where our reading and the imported text are. When the GR's text changes, so does this."""
        places = self.imported.text_places if self.imported else ()
        if self.text_file and is_text_file(self.text_file):
            return (TextPlace(self.text_file, self.text_offset, self.unique_code, self.sha256), *places)
        return places

    @property
    def signer(self) -> str | None:
        return next((signature.signer for signature in self.signatures if signature.signer), None)

    def to_line(self) -> bytes:
        """The row as it is stored, without the line end. A search reads only its first three fields."""
        left_out = {name for name in _RARE_FIELDS if not getattr(self, name)}
        fields = self.model_dump(mode="json", exclude=left_out)
        return json_line(fields, sort_keys=False).encode(errors="replace")


def current_facts(record: GRInfo, rows: Sequence[Facts]) -> Facts | None:
    """Of one GR's rows, that of its newest version, preferring one that could be read.

    An inherited record has no checksum, so any row may describe its PDF. An imported text stands in for
    a PDF that has not been read, and for a heading that we could not read.
    """
    rank = {version.sha256: number for number, version in enumerate(record.versions) if version.sha256}
    imported = next((row for row in rows if row.origin), None)
    ours = [row for row in rows if not row.origin and (row.sha256 in rank or not record.download.sha256)]
    own = max(ours, key=lambda row: (not row.error, rank.get(row.sha256, -1)), default=None)
    if not (own and imported):
        return own or imported
    if own.subject:
        return own.model_copy(update={"imported": imported})
    heading = {name: getattr(own, name) or getattr(imported, name) for name in HEADING_FIELDS}
    return own.model_copy(update=heading | {"imported": imported})
