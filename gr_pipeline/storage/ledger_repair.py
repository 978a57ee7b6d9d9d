"""Taking damaged lines out of the ledger. Each is copied, byte for byte, before it is removed."""

import codecs
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from gr_pipeline.storage.atomic import atomic_file
from gr_pipeline.storage.json_lines import LONGEST_LINE
from gr_pipeline.storage.ledger import Damage, Ledger, LedgerLine
from gr_pipeline.storage.ledger_writer import LedgerWriter


@dataclass(frozen=True, slots=True)
class Removal:
    """A line that a repair takes out of a ledger file."""

    path: Path
    number: int
    kind: str
    key: str = ""
    home: Path | None = None  # the file that a sound row moves to; any other line goes to quarantine


def plan_repair(ledger: Ledger) -> list[Removal]:
    """Of the rows with one key, the one updated last stays."""
    removals, disputed = [], set()
    for line in ledger.lines():
        if isinstance(line, Damage):
            if line.record:
                disputed.add(line.record.unique_code)
            else:
                removals.append(Removal(line.path, line.number, line.kind))
    for key, rivals in _rows_of(ledger, disputed).items():
        best = max(rivals, key=lambda rival: (rival.updated, rival.path == rival.home))
        removals += [Removal(it.path, it.number, "duplicate_key", key) for it in rivals if it is not best]
        if best.path != best.home:
            removals.append(Removal(best.path, best.number, "wrong_partition", key, best.home))
    return sorted(removals, key=lambda removal: (removal.path, removal.number))


def carry_out(ledger: Ledger, removals: list[Removal], quarantine: Path) -> None:
    """The caller holds the lock. A kill leaves at worst a duplicate, which the next repair removes."""
    by_file: dict[Path, dict[int, Removal]] = defaultdict(dict)
    for removal in removals:
        by_file[removal.path][removal.number] = removal
    if any(removal.home is None for removal in removals):
        with atomic_file(quarantine) as target:
            for path, leaving in by_file.items():
                numbers = {number for number, removal in leaving.items() if removal.home is None}
                target.writelines(text for number, text in _pieces(path) if number in numbers)
    arrivals: dict[Path, list[bytes]] = defaultdict(list)
    for path, leaving in by_file.items():
        for number, text in _pieces(path):
            if number in leaving and (home := leaving[number].home):
                arrivals[home].append(text.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n") + b"\n")
    for home, lines in arrivals.items():
        _rewrite(home, adding=lines)
    for path, leaving in by_file.items():
        _rewrite(path, without=leaving)
    if arrivals:
        writer = LedgerWriter(ledger)  # saving puts each file in order
        for removal in removals:
            if removal.home:
                writer.put(writer.get(removal.key))
        writer.save()


@dataclass(frozen=True, slots=True)
class _Rival:
    path: Path
    number: int
    home: Path
    updated: datetime


def _rows_of(ledger: Ledger, keys: set[str]) -> dict[str, list[_Rival]]:
    rivals = defaultdict(list)
    lines: Iterator[LedgerLine | Damage] = ledger.lines() if keys else iter(())
    for line in lines:
        if (record := line.record) and record.unique_code in keys:
            home = ledger.path(record.partition)
            rivals[record.unique_code].append(_Rival(line.path, line.number, home, record.updated_at_utc))
    return rivals


def _rewrite(path: Path, *, without: Collection[int] = (), adding: Collection[bytes] = ()) -> None:
    with atomic_file(path) as target:
        if path.exists():
            target.writelines(text for number, text in _pieces(path) if number not in without)
        target.writelines(adding)


def _pieces(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each line with its number, an overlong one in several pieces. The last is given a line end too."""
    number = 1
    with path.open("rb") as file:
        while piece := file.readline(2 * LONGEST_LINE):
            text = piece if piece.endswith(b"\n") or file.peek(1) else piece + b"\n"
            yield number, text
            number += text.endswith(b"\n")
