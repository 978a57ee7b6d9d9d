"""Changing the ledger: an index of where each row lies, changes saved in batches, and the journal."""

import os
import threading
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from datetime import datetime
from itertools import groupby
from pathlib import Path

from pydantic import ValidationError

from gr_pipeline.errors import Interrupted, RecordFault, WorkspaceError
from gr_pipeline.files import atomic_file, put_in_place, stamp, writing_to
from gr_pipeline.ledger.reader import LONGEST_LINE, Ledger, parse_row
from gr_pipeline.ledger.record import UNKNOWN_PARTITION, GRInfo
from gr_pipeline.ledger.tally import RowGroups

_ROW_STARTS_AT = 9
REWRITE_PER_SAVE = 1_000_000  # bytes of year files, on average, that `save_cheaply` may rewrite
_ROW_LOCKS = 1024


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


class LedgerWriter:
    """The ledger, open for changes. Threads may share it, and the caller holds the workspace's lock.

    Opening it reads and checks every row once. Memory grows with the keys and the unsaved rows only.
    With `scratch`, changed files are saved in that folder and the ledger itself stays as it is.
    With a `journal`, changes can be saved there, and reach the year files later.
    """

    def __init__(
        self,
        ledger: Ledger,
        checkpoint: Callable[[], None] = lambda: None,
        shortlists: Mapping[str, Callable[[GRInfo], bool]] | None = None,
        scratch: Path | None = None,
        journal: Journal | None = None,
        groups: RowGroups | None = None,
    ) -> None:
        self.groups = groups  # if given, kept up to date, so that a tally need not read the ledger again
        self.lock = threading.RLock()
        self._row_locks = [threading.Lock() for _ in range(_ROW_LOCKS)]
        self.oldest_row_of: dict[str, datetime] = {}  # by department
        self.size_of: Counter[str] = Counter()  # by department
        self._target = Ledger(scratch) if scratch else ledger
        self._paths = {path.stem: path for path in ledger.files()}
        self._partition_of: dict[str, str] = {}
        self._offsets: dict[str, dict[str, int]] = defaultdict(dict)
        self._unsaved: dict[str, dict[str, bytes]] = defaultdict(dict)
        self._journal = journal
        self._journalled: dict[str, dict[str, int]] = defaultdict(dict)  # offsets in the journal
        self._allowance = 0  # bytes that may be rewritten
        self._has_removals = False  # the journal cannot say that a row has left a file
        self._other_keys_of: dict[str, list[str]] = defaultdict(list)  # by base key
        self._tests = shortlists or {}
        self._shortlists: dict[str, set[str]] = {name: set() for name in self._tests}
        self.is_closed = False
        self._stamps = {partition: stamp(path) for partition, path in self._paths.items()}
        for path, rows in groupby(ledger.rows(), key=lambda row: row.path):
            checkpoint()
            partition = path.stem
            offsets = self._offsets[partition]
            for row in rows:
                offsets[row.record.unique_code] = row.offset
                self._index(row.record, partition)
        if ledger.has_half_moved_rows:  # the next save writes the file without them
            self._unsaved[UNKNOWN_PARTITION] = {}

    def __len__(self) -> int:
        return len(self._partition_of)

    def __contains__(self, key: str) -> bool:
        return key in self._partition_of

    def __iter__(self) -> Iterator[GRInfo]:
        """Every record as it stands now. Rows may be changed while iterating."""
        return self.records(self.keys())

    @property
    def unsaved(self) -> int:
        with self.lock:
            return sum(map(len, self._unsaved.values()))

    @property
    def is_in_year_files(self) -> bool:
        """Whether no change waits in memory or in the journal."""
        with self.lock:
            return not self._changed_partitions()

    def lock_of(self, key: str) -> threading.Lock:
        """For longer work on one row and its files, which no other stage may do meanwhile."""
        return self._row_locks[hash(key) % _ROW_LOCKS]

    def keys(self) -> list[str]:
        with self.lock:
            return list(self._partition_of)

    def shortlist(self, name: str) -> Iterator[GRInfo]:
        with self.lock:
            return self.records(sorted(self._shortlists[name]))

    def newest_first(self) -> Iterator[GRInfo]:
        """The dated records, by year and then by key, which nearly always begins with a date."""
        with self.lock:
            dated = [(year, key) for key, year in self._partition_of.items() if year != UNKNOWN_PARTITION]
        return self.records(key for _, key in sorted(dated, reverse=True))

    def records(self, keys: Iterable[str]) -> Iterator[GRInfo]:
        return map(self.get, keys)

    def get(self, key: str) -> GRInfo:
        with self.lock:
            partition = self._partition_of[key]
            line = self._changed_line(partition, key) or self._stored_line(partition, key)
        try:
            record: GRInfo = parse_row(line)
        except ValidationError:
            raise self._changed_by_another(partition) from None
        if record.unique_code != key:
            raise self._changed_by_another(partition)
        return record

    def relatives(self, base: str) -> list[GRInfo]:
        """The records whose key has this base, the one with the bare key first."""
        with self.lock:
            keys = [base, *self._other_keys_of.get(base, [])]
            return [self.get(key) for key in keys if key in self]

    def put(self, record: GRInfo) -> None:
        """Add a row, or replace the one with its key. A row that gains a date moves to its year."""
        line, partition = record.to_line(), record.partition
        if len(line) >= LONGEST_LINE:
            raise RecordFault("row_too_long", f"the row of {record.unique_code} would be over 1 MB")
        parse_row(line)  # a row that could not be read back is a bug, and must not reach the file
        with self.lock:
            if self.is_closed:  # a thread that outlived its run
                raise Interrupted
            stored_in = self._partition_of.get(record.unique_code, partition)
            if stored_in not in (partition, UNKNOWN_PARTITION):
                raise ValueError(f"{record.unique_code} may not move to another year's file")
            self._uncount(record.unique_code)
            if stored_in != partition:
                self._move(record.unique_code, partition)
            self._unsaved[partition][record.unique_code] = line
            self._index(record, partition)

    def update(self, key: str, change: Callable[[GRInfo], GRInfo]) -> GRInfo:
        with self.lock:
            before = self.get(key)
            after = change(before)
            if after != before:
                self.put(after)
            return after

    def rename(self, old_key: str, record: GRInfo) -> None:
        """Replace a row by one with another key. Both are in one file, so they are saved together."""
        with self.lock:
            partition = self._partition_of[old_key]
            if record.unique_code in self or record.partition != partition:
                raise ValueError(f"{old_key} cannot become {record.unique_code}")
            self.put(record)
            self._uncount(old_key)
            del self._partition_of[old_key]
            self._remove(partition, old_key)
            for keys in self._shortlists.values():
                keys.discard(old_key)
            others = self._other_keys_of.get(record.conventions.stored_base(old_key), [])
            if old_key in others:
                others.remove(old_key)

    def save(self) -> None:
        """Rewrite each file that has changes. Rows that did not change are copied byte for byte.

        `unknown.jsonl` is the last, so a kill leaves a moving row in both files and never in neither.
        """
        with self.lock:
            if self._journal and self._journalled and not self._has_removals:
                self._append_to(self._journal)  # so that after a kill it agrees with the rewritten files
            for partition in self._changed_partitions():
                self._save(partition)
                self._unsaved.pop(partition, None)
                self._journalled.pop(partition, None)
            self._allowance, self._has_removals = 0, False

    def save_cheaply(self) -> None:
        """Save to the year files if they are small, or have waited long enough, and else to the journal."""
        with self.lock:
            self._allowance += REWRITE_PER_SAVE
            stamps = (self._stamps.get(partition) for partition in self._changed_partitions())
            cost = sum(size for size, _ in filter(None, stamps))
            if not self._journal or self._has_removals or cost <= self._allowance:
                self.save()
            else:
                self._append_to(self._journal)

    def _append_to(self, journal: Journal) -> None:
        for partition, rows in self._unsaved.items():
            if stamp(self._target.path(partition)) != self._stamps.get(partition):
                raise self._changed_by_another(partition)
            changes = ((self._stored_line(partition, key), row) for key, row in rows.items())
            self._journalled[partition].update(zip(rows, journal.append(changes), strict=True))
        self._unsaved.clear()

    def replay(self, journal: Journal) -> tuple[int, int]:
        """Take over a killed run's journal. Returns how many rows were taken, and how many were not.

        A row is not taken if its line is damaged, or if it has since been changed in the year file too.
        """
        taken, refused, damaged = set(), set(), 0
        for offset, replaces, line in journal.entries():
            try:
                record = parse_row(line)
            except ValidationError:
                damaged += 1
                continue
            key, partition = record.unique_code, record.partition
            stored = self._stored_line(partition, key)
            is_in_place = self._partition_of.get(key, partition) == partition
            if is_in_place and (replaces == checksum(stored) or line == stored):
                self._uncount(key)
                self._journalled[partition][key] = offset
                self._index(record, partition)
                taken.add(key)
            else:
                refused.add(key)
        return len(taken), damaged + len(refused - taken)

    def _changed_partitions(self) -> list[str]:
        return sorted({*self._unsaved, *self._journalled})

    def _changed_line(self, partition: str, key: str) -> bytes:
        """The row, if the year file does not have it as it stands now."""
        if key in self._unsaved.get(partition, ()):
            return self._unsaved[partition][key]
        if self._journal and key in self._journalled.get(partition, ()):
            return self._journal.row_at(self._journalled[partition][key])
        return b""

    def _stored_line(self, partition: str, key: str) -> bytes:
        offset = self._offsets[partition].get(key)
        if offset is None:
            return b""
        with self._paths[partition].open("rb", 4096) as file:
            file.seek(offset)
            return file.readline().rstrip(b"\r\n")

    def _remove(self, partition: str, key: str) -> None:
        self._has_removals = True
        for rows in (self._offsets, self._journalled, self._unsaved):  # which also marks the file as changed
            rows[partition].pop(key, None)

    def _move(self, key: str, year: str) -> None:
        self._partition_of[key] = year
        self._remove(UNKNOWN_PARTITION, key)

    def _save(self, partition: str) -> None:
        path, old = self._target.path(partition), self._offsets[partition]
        changed = {*self._unsaved.get(partition, ()), *self._journalled.get(partition, ())}
        current = self._paths.get(partition, path)
        if stamp(current) != self._stamps.get(partition):
            raise self._changed_by_another(partition)
        offsets, position = {}, 0
        with atomic_file(path) as target, ExitStack() as files:
            if old:
                source = files.enter_context(current.open("rb", buffering=1 << 18))
            for key in sorted([*old, *(changed - old.keys())]):
                if key in changed:
                    line = self._changed_line(partition, key)
                else:
                    source.seek(old[key])
                    line = source.readline().rstrip(b"\r\n")
                offsets[key] = position
                position += target.write(line + b"\n")
        self._offsets[partition], self._paths[partition], self._stamps[partition] = offsets, path, stamp(path)

    def _uncount(self, key: str) -> None:
        if self.groups and key in self:
            self.groups.remove(self.get(key))

    def _index(self, record: GRInfo, partition: str) -> None:
        key = record.unique_code
        if self.groups:
            self.groups.add(record)
        if key not in self._partition_of:
            self._partition_of[key] = partition
            base = record.base_key
            if base != key:
                self._other_keys_of[base].append(key)
            department, created = record.department, record.created_at_utc
            self.size_of[department] += 1
            if created <= self.oldest_row_of.get(department, created):
                self.oldest_row_of[department] = created
        for name, keys in self._shortlists.items():
            if self._tests[name](record):
                keys.add(key)
            else:
                keys.discard(key)

    def _changed_by_another(self, partition: str) -> WorkspaceError:
        return WorkspaceError(
            f"{self._target.path(partition)} was changed by another program during this run, and is left as "
            "that program wrote it. Run again, and edit or pull the ledger only between runs."
        )
