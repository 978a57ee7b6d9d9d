"""What a machine read from each PDF, its files in `import/documents/facts/`, and who cites whom."""

import codecs
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, filterfalse, groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gr_pipeline.errors import WorkspaceError
from gr_pipeline.files import write_if_changed
from gr_pipeline.ledger.reader import year_files
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.source import conventions_of
from gr_pipeline.values import json_line

_TEXT_FILE = re.compile(r"LFS/text/[\w-]+/[\w-][\w.-]*\.jsonl\.gz", re.ASCII)
HEADING_FIELDS = ("subject", "number", "cites", "corrigendum")
_RARE_FIELDS = ("corrigendum", "ocr_due", "origin", "english", "text_sha256")  # stored only when set
_WITHOUT_TEXT = ("unreadable", "empty")
# The start of a row as we write it. Any other line is parsed, so that no layout hides a row.
_CODE = re.compile(rb'\{"unique_code": "([^"\\]*+)", ')
_READ = re.compile(rb'"read": \[([^\]]*+)\]')
_PAGE_WITH_TEXT = re.compile(rb'"(?!unreadable|empty)\w')
_ROW_END = b"}\n"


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
        """The row as it is stored, without the line end."""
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


class FactsStore:
    """The facts of an archive. Iterating streams every row, and raises `WorkspaceError` at a damaged one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __iter__(self) -> Iterator[Facts]:
        return (row for path in self.files() for row in self.in_year(path.stem))

    def path(self, partition: str) -> Path:
        return self.folder / f"{partition}.jsonl"

    def files(self) -> list[Path]:
        return year_files(self.folder)

    def in_year(self, partition: str) -> Iterator[Facts]:
        return (row for row, _ in _read(self.path(partition)))

    def of(self, record: GRInfo) -> Facts | None:
        """The facts of one GR's newest version. For all GRs, use `beside`."""
        return self.of_each([record]).get(record.unique_code)

    def of_each(self, records: Iterable[GRInfo]) -> dict[str, Facts]:
        """The same for a few GRs, by code, in one quick reading of each of their years."""
        years: dict[str, dict[str, GRInfo]] = defaultdict(dict)
        for record in records:
            years[record.partition][record.unique_code] = record
        rows = defaultdict(list)
        for partition, year in years.items():
            wanted = {code.encode() for code in year}
            for line in self._lines(partition):
                start = _CODE.match(line)
                if start and start[1] not in wanted and line.endswith(_ROW_END):
                    continue
                row = self._parsed(partition, line)
                if row.unique_code in year:
                    rows[row.unique_code].append(row)
        current = (current_facts(it, rows[code]) for year in years.values() for code, it in year.items())
        return {facts.unique_code: facts for facts in current if facts}

    def _lines(self, partition: str) -> Iterator[bytes]:
        if self.path(partition).exists():
            with self.path(partition).open("rb", buffering=1 << 18) as file:
                yield from filterfalse(bytes.isspace, file)

    def _parsed(self, partition: str, line: bytes) -> Facts:
        try:
            return Facts.model_validate_json(line.removeprefix(codecs.BOM_UTF8))
        except ValidationError:
            deque(self.in_year(partition), maxlen=0)  # a full reading raises, and names the line
            raise WorkspaceError(
                f"{self.path(partition)} changed while it was being read. Try again."
            ) from None

    def beside(self, records: Iterable[GRInfo]) -> Iterator[tuple[GRInfo, Facts | None]]:
        """Each record with its facts. Give them year by year, as the ledger does: one year is held."""
        for partition, year in groupby(records, key=attrgetter("partition")):
            by_code: dict[str, list[Facts]] = defaultdict(list)
            for row in self.in_year(partition):
                by_code[row.unique_code].append(row)
            for record in year:
                rows = by_code.get(record.unique_code)
                yield record, current_facts(record, rows) if rows else None

    def count_with_text(self) -> int:
        """How many GRs have a page with text. It skims, and passes over a damaged line."""
        codes = set()
        for line in chain.from_iterable(self._lines(path.stem) for path in self.files()):
            start, read = _CODE.match(line), _READ.search(line)
            if start and read:
                if _PAGE_WITH_TEXT.search(read[1]):
                    codes.add(start[1])
                continue
            with suppress(ValidationError):
                row = Facts.model_validate_json(line.removeprefix(codecs.BOM_UTF8))
                if row.has_text:
                    codes.add(row.unique_code.encode())
        return len(codes)

    def put(self, partition: str, rows: Iterable[Facts]) -> None:
        """Add rows, each in place of any with the same code and checksum. The rest keep their bytes.

        An imported row loses its heading once our own reading has one, or the file would double in size.
        """
        lines, has_subject = {}, {}
        for row, line in chain(_read(self.path(partition)), ((row, row.to_line()) for row in rows)):
            lines[row.unique_code, row.sha256] = line
            has_subject[row.unique_code, row.sha256] = bool(row.subject)
        for (code, sha256), is_read in has_subject.items():
            if sha256 and is_read and has_subject.get((code, "")):
                imported = Facts.model_validate_json(lines[code, ""])
                lines[code, ""] = Facts(**imported.model_dump(exclude=set(HEADING_FIELDS))).to_line()
        write_if_changed(self.path(partition), b"".join(lines[each] + b"\n" for each in sorted(lines)))


def _read(path: Path) -> Iterator[tuple[Facts, bytes]]:
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, raw in enumerate(file, start=1):
            line = raw.removeprefix(codecs.BOM_UTF8).strip()
            try:
                if line:
                    yield Facts.model_validate_json(line), line
            except ValidationError as error:
                raise WorkspaceError(
                    f"{path}, line {number}, is not a row of facts ({error.errors()[0]['msg']}). "
                    "Restore the file from git, or delete the line and run `gr-pipeline extract`."
                ) from None


class CitationIndex:
    """Finds a cited GR among codes, numbers and ISO dates. Many share a number, so the date must match."""

    def __init__(self, grs: Iterable[tuple[str, str | None, str | None]]) -> None:
        self._codes: dict[tuple[str, str], set[str]] = defaultdict(set)
        for code, number, date in grs:
            key = citation_key(number, date)
            if key:
                self._codes[key].add(code)
        self._dates = {date for _, date in self._codes}

    def resolve(self, number: str | None, date: str | None, *, cited_by: str | None = None) -> str | None:
        """The code of the one GR with this number and date, unless that is the citing GR itself."""
        codes = self._matching(number, date)
        if len(codes) != 1 or cited_by in codes:
            return None
        return next(iter(codes))

    def candidates(self, number: str | None, date: str | None, *, cited_by: str | None = None) -> list[str]:
        """Where several GRs have this number and date, their codes, less that of the citing GR."""
        codes = self._matching(number, date)
        if len(codes) < 2:
            return []
        return sorted(code for code in codes if code != cited_by)

    def _matching(self, number: str | None, date: str | None) -> set[str]:
        if date not in self._dates:  # which spares most citations the cost of their key
            return set()
        return self._codes.get(citation_key(number, date) or ("", ""), set())


def citation_key(number: str | None, date: str | None) -> tuple[str, str] | None:
    """What a citation and its target share, or None if either part is missing or partly unread."""
    if not (number and date):
        return None
    key = conventions_of().number_key(number)
    if not key or "\ufffd" in key:
        return None
    return key, date


@dataclass(frozen=True)
class CitationLinks:
    """Who cites whom, by `record.key`. A GR with no link is absent."""

    cites: dict[str, list[str]] = field(default_factory=dict)
    cited_by: dict[str, list[str]] = field(default_factory=dict)
    candidates: dict[str, list[str]] = field(default_factory=dict)  # it cites some of them, but which is open


def resolve_citations(grs: Iterable[tuple[GRInfo, Facts | None]]) -> CitationLinks:
    """Resolve every citation in one pass, as in `resolve_citations(FactsStore(folder).beside(ledger))`."""
    numbered, citations = [], []
    for record, facts in grs:
        if facts:
            code = record.key
            numbered.append((code, facts.number, record.gr_date.isoformat() if record.gr_date else None))
            citations += [(code, cited.number, cited.date) for cited in facts.cites]
    index, links = CitationIndex(numbered), CitationLinks()
    for code, number, date in citations:
        target = index.resolve(number, date, cited_by=code)
        if target and target not in links.cites.get(code, ()):
            links.cites.setdefault(code, []).append(target)
            links.cited_by.setdefault(target, []).append(code)
        for candidate in index.candidates(number, date, cited_by=code):
            if candidate not in links.candidates.setdefault(code, []):
                links.candidates[code].append(candidate)
    return links
