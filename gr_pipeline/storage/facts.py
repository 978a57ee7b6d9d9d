"""The facts files: `import/documents/facts/YYYY.jsonl`, by the GR's year, sorted by code and checksum."""

import codecs
import re
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from gr_pipeline.domain.errors import WorkspaceError
from gr_pipeline.domain.facts import Facts, current_facts
from gr_pipeline.domain.record import UNKNOWN_PARTITION, GRInfo
from gr_pipeline.storage.atomic import write_if_changed
from gr_pipeline.storage.skim import lines_holding

Heading = tuple[str, str | None, str | None]  # a row's checksum, subject and number
_ENDS_WITH_CODE, _LONGEST_END = re.compile(rb'que_code": "([^"\\]*)"\}$'), 100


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
        """The facts of one GR's newest version. For many GRs, use `beside`."""
        return current_facts(record, list(self.with_codes(record.partition, {record.unique_code})))

    def with_codes(self, partition: str, codes: set[str]) -> Iterator[Facts]:
        if not (codes and self.path(partition).exists()):
            return
        wanted = {code.encode() for code in codes}
        with self.path(partition).open("rb", buffering=1 << 18) as file:
            for line in file:
                last = _ENDS_WITH_CODE.search(line, len(line) - _LONGEST_END)
                is_other = last and last[1] not in wanted
                if (
                    not is_other
                    and line.strip()
                    and (row := self._parsed(partition, line)).unique_code in codes
                ):
                    yield row

    def holding(self, partition: str, texts: Collection[str]) -> Iterator[Facts]:
        """The rows of one year that have any of these texts, in whichever field."""
        return (self._parsed(partition, line) for line in lines_holding(self.path(partition), texts))

    def headings(self, partition: str) -> dict[str, list[Heading]]:
        """One year's rows by code, unchecked and without their citations, which are most of each line."""
        by_code: dict[str, list[Heading]] = defaultdict(list)
        if self.path(partition).exists():
            with self.path(partition).open("rb", buffering=1 << 18) as file:
                for line in file:
                    if fields := _last_fields(line) or (line.strip() and dict(self._parsed(partition, line))):
                        by_code[fields["unique_code"]].append(
                            (fields["sha256"], fields["subject"], fields["number"])
                        )
        return by_code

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

    def put(self, partition: str, rows: Iterable[Facts]) -> None:
        """Add rows, each in place of any with the same code and checksum. The rest keep their bytes."""
        key: Callable[[Facts], tuple[str, str]] = attrgetter("unique_code", "sha256")
        lines = {key(row): line for row, line in _read(self.path(partition))}
        lines |= {key(row): row.to_line() for row in rows}
        write_if_changed(self.path(partition), b"".join(lines[each] + b"\n" for each in sorted(lines)))


def _last_fields(line: bytes) -> dict[str, Any] | None:
    """The fields after the citations, if the line is laid out as we write it."""
    try:
        found: dict[str, Any] = from_json(b"{" + line[line.rindex(b'"number": ') :], cache_strings="keys")
        "".join((found["unique_code"], found["sha256"], found["subject"] or "", found["number"] or ""))
    except (ValueError, KeyError, TypeError):  # the last, if one of those is not text
        return None
    return found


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
