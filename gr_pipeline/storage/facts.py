"""The facts files: `import/documents/facts/YYYY.jsonl`, by the GR's year, sorted by code and checksum."""

import codecs
import re
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, filterfalse, groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from gr_pipeline.domain.errors import WorkspaceError
from gr_pipeline.domain.facts import HEADING_FIELDS, Facts, current_facts
from gr_pipeline.domain.record import UNKNOWN_PARTITION, GRInfo
from gr_pipeline.storage.atomic import write_if_changed
from gr_pipeline.storage.skim import lines_holding

# The start of a row as we write it. Any other line is parsed, so that no layout hides a row.
_CODE = re.compile(rb'\{"unique_code": "([^"\\]*+)", ')
_TEXT = rb'(null|"[^"]*+(?:(?<=\\)"[^"]*+)*+")'  # far quicker than naming each kind of escape
_HEADING = re.compile(rb'\{"unique_code": ("[^"]*+"), "subject": %b, "number": %b, ' % (_TEXT, _TEXT))
_READ = re.compile(rb'"read": \[([^\]]*+)\]')
_PAGE_WITH_TEXT = re.compile(rb'"(?!unreadable|empty)\w')
_ROW_END = b"}\n"
_BATCH = 64


class Heading(NamedTuple):
    """The part of a row that a search looks at."""

    unique_code: str
    subject: str | None
    number: str | None


class FactsStore:
    """The facts of an archive. Iterating streams every row, and raises `WorkspaceError` at a damaged one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __iter__(self) -> Iterator[Facts]:
        return (row for path in self.files() for row in self.in_year(path.stem))

    def path(self, partition: str) -> Path:
        return self.folder / f"{partition}.jsonl"

    def files(self) -> list[Path]:
        names = ("[0-9][0-9][0-9][0-9]", UNKNOWN_PARTITION)
        return sorted(path for name in names for path in self.folder.glob(f"{name}.jsonl"))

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
                is_other = (start := _CODE.match(line)) and start[1] not in wanted and line.endswith(_ROW_END)
                if not is_other and (row := self._parsed(partition, line)).unique_code in year:
                    rows[row.unique_code].append(row)
        current = (current_facts(it, rows[code]) for year in years.values() for code, it in year.items())
        return {facts.unique_code: facts for facts in current if facts}

    def holding(self, partition: str, texts: Collection[str]) -> Iterator[Facts]:
        """The rows of one year that have any of these texts, in whichever field."""
        return (self._parsed(partition, line) for line in lines_holding(self.path(partition), texts))

    def headings(self, partition: str, choose: Callable[[list[bytes]], set[int]]) -> Iterator[Heading]:
        """One year's headings, less most of those whose subject and number `choose` does not pick.

        It is given a batch of them as JSON, since a call for each row is slow, and returns places in it.
        """
        lines = self._lines(partition)
        while batch := list(islice(lines, _BATCH)):
            starts = [line.endswith(_ROW_END) and _HEADING.match(line) for line in batch]
            chosen = choose([start[2] + start[3] if start else b"" for start in starts])
            for place, start in enumerate(starts):
                if not start or place in chosen:
                    yield self._heading(partition, batch[place], start or None)

    def _heading(self, partition: str, line: bytes, start: re.Match[bytes] | None) -> Heading:
        with suppress(ValueError):  # the full reading below says what is wrong
            if start:
                return Heading(*from_json(b"[%b,%b,%b]" % start.groups()))
        row = self._parsed(partition, line)
        return Heading(row.unique_code, row.subject, row.number)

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
            try:
                if line := raw.removeprefix(codecs.BOM_UTF8).strip():
                    yield Facts.model_validate_json(line), line
            except ValidationError as error:
                raise WorkspaceError(
                    f"{path}, line {number}, is not a row of facts ({error.errors()[0]['msg']}). "
                    "Restore the file from git, or delete the line and run `gr-pipeline extract`."
                ) from None
