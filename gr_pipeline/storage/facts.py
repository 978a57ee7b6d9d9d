"""The facts files: `import/documents/facts/YYYY.jsonl`, by the GR's year, sorted by code and checksum."""

import codecs
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from pydantic import ValidationError

from gr_pipeline.domain.errors import WorkspaceError
from gr_pipeline.domain.facts import Facts, current_facts
from gr_pipeline.domain.record import UNKNOWN_PARTITION, GRInfo
from gr_pipeline.storage.atomic import write_if_changed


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
        rows = [row for row in self.in_year(record.partition) if row.unique_code == record.unique_code]
        return current_facts(record, rows)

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
