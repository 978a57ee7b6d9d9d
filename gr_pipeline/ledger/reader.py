"""Reading JSON Lines files and the ledger's year files, streamed, however an editor or git has left them."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from gr_pipeline.errors import WorkspaceError
from gr_pipeline.files import refuse_lfs_pointer
from gr_pipeline.ledger.record import UNKNOWN_PARTITION, GRInfo

T = TypeVar("T")

LONGEST_LINE = 1_000_000
TOO_LONG = "the line is longer than 1 MB"
_YEAR_FILE = re.compile(rf"([0-9]{{4}}|{UNKNOWN_PARTITION})\.jsonl")
_LOOKS_LIKE_A_LEDGER = re.compile(rf"[^.].*\.jsonl|([0-9]{{4}}|{UNKNOWN_PARTITION})\.json.*", re.IGNORECASE)
_REPAIR = "Correct the line, restore the file from git, or run `gr-pipeline validate --repair`."
parse_row = GRInfo.__pydantic_validator__.validate_json  # model_validate_json, less its wrapper's cost


def year_files(folder: Path) -> list[Path]:
    """`YYYY.jsonl` in order, then `unknown.jsonl`. A folder that is not there has none."""
    return sorted(path for path in folder.glob("*.jsonl") if _YEAR_FILE.fullmatch(path.name))


def read_lines(path: Path) -> Iterator[tuple[int, int, bytes | None]]:
    """The number, offset and bytes of each line that is not blank. An overlong line has None for its bytes.

    A file that is not plain UTF-8 text raises `WorkspaceError`.
    """
    with path.open("rb", buffering=1 << 18) as file:
        end = file.seek(_start_of_text(path, file.read(64)))
        for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE + 1), b""), start=1):
            offset = end
            end += len(line)
            if end - offset > LONGEST_LINE:
                while line and not line.endswith(b"\n"):
                    line = file.readline(LONGEST_LINE)
                end = file.tell()
                yield number, offset, None
            elif not line.isspace():
                yield number, offset, line


def read_models(
    path: Path, parse: Callable[[bytes], T], damaged: Callable[[int, str], object]
) -> Iterator[T]:
    """What `parse` makes of each line. `damaged` is told the number and the fault of any other.

    It may raise. A file that is not there has no lines.
    """
    if not path.exists():
        return
    for number, _, line in read_lines(path):
        if line is None:
            damaged(number, TOO_LONG)
            continue
        try:
            value = parse(line.removeprefix(codecs.BOM_UTF8))  # files that were joined have one each
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].partition(" at line ")[0]  # which counts within this one line
            damaged(number, ": ".join([*map(str, fault["loc"]), cause]))
        except ValueError as error:
            damaged(number, str(error))
        else:
            yield value


def _start_of_text(path: Path, head: bytes) -> int:
    refuse_lfs_pointer(path, head)
    if head.startswith(b"\x1f\x8b"):
        raise WorkspaceError(f"{path} is compressed. Unpack it with gunzip; JSONL files are plain text.")
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"{\0", b"\0{")):
        raise WorkspaceError(f"{path} is saved as UTF-16 or UTF-32. Save it again as UTF-8.")
    if head.startswith(codecs.BOM_UTF8):
        return len(codecs.BOM_UTF8)
    return 0


@dataclass(slots=True)
class LedgerLine:
    """A sound line, and where it lies."""

    path: Path
    number: int
    offset: int  # of the line's first byte
    record: GRInfo


@dataclass(frozen=True)
class Damage:
    """A line that cannot stay where it is."""

    path: Path
    number: int
    kind: str
    cause: str
    record: GRInfo | None = None  # a sound row in the wrong place

    def __str__(self) -> str:
        return f"{self.path.name}, line {self.number}: {self.cause}. {_REPAIR}"


class Ledger:
    """The year files. Iterating gives every record, and raises `WorkspaceError` at a damaged line."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.has_half_moved_rows = False  # as far as it has been read

    def __iter__(self) -> Iterator[GRInfo]:
        return map(attrgetter("record"), self.rows())

    def path(self, partition: str) -> Path:
        return self.folder / f"{partition}.jsonl"

    def files(self) -> list[Path]:
        """The year files. A file that looks like one and would be passed over is an error."""
        files = year_files(self.folder)
        for path in sorted(set(self.folder.iterdir()).difference(files)):
            if _LOOKS_LIKE_A_LEDGER.fullmatch(path.name):
                raise WorkspaceError(
                    f"{path} is not named YYYY.jsonl or {UNKNOWN_PARTITION}.jsonl, so its rows "
                    "would be missed. Unpack or rename it, or move it out of that folder."
                )
        return files

    def rows(self) -> Iterator[LedgerLine]:
        return self._read(_refuse)

    def lines(self) -> Iterator[LedgerLine | Damage]:
        """Every line that is not blank, sound or not."""
        return self._read(lambda damage: damage)

    def _read(self, damaged: Callable[[Damage], T]) -> Iterator[LedgerLine | T]:
        first_seen_in: dict[str, Path] = {}
        origins_in = cache(_origins_in)

        def is_half_moved(record: GRInfo) -> bool:
            """A row that gains a date is saved in its year first, and a kill may leave the undated one."""
            origin = origins_in(first_seen_in[record.unique_code]).get(record.unique_code)
            found = origin == _origin(record)
            self.has_half_moved_rows |= found
            return found

        files = self.files()
        return chain.from_iterable(_read_file(path, first_seen_in, damaged, is_half_moved) for path in files)


def _origin(record: GRInfo) -> tuple[datetime, str]:
    return record.created_at_utc, record.source_url


def _origins_in(path: Path) -> dict[str, tuple[datetime, str]]:
    lines = _read_file(path, {}, lambda _: None, lambda _: False)
    return {it.record.unique_code: _origin(it.record) for it in lines if it and it.record.gr_date}


def _refuse(damage: Damage) -> LedgerLine:
    raise WorkspaceError(f"The ledger is damaged. {damage}")


def _read_file(
    path: Path,
    first_seen_in: dict[str, Path],
    damaged: Callable[[Damage], T],
    is_half_moved: Callable[[GRInfo], bool],
) -> Iterator[LedgerLine | T]:
    """Every command spends most of its time in this loop."""
    year = None if path.stem == UNKNOWN_PARTITION else int(path.stem)
    for number, offset, text in read_lines(path):
        if text is None:
            yield damaged(Damage(path, number, "too_long", TOO_LONG))
            continue
        try:
            record = parse_row(text)
        except ValidationError as error:
            yield damaged(Damage(path, number, "unreadable", _explain(error, text)))
            continue
        key, day = record.unique_code, record.gr_date
        if key in first_seen_in:
            if year is None and day is None and is_half_moved(record):
                continue
            cause = f"the key {key} is already in {first_seen_in[key].name}"
            yield damaged(Damage(path, number, "duplicate_key", cause, record))
            continue
        first_seen_in[key] = path
        if (day and day.year) != year:
            cause = f"{key} is dated {day} and belongs in {record.partition}.jsonl"
            yield damaged(Damage(path, number, "wrong_partition", cause, record))
        else:
            yield LedgerLine(path, number, offset, record)


def _explain(error: ValidationError, text: bytes) -> str:
    fault = error.errors()[0]
    field = ".".join(map(str, fault["loc"]))
    if fault["type"] != "json_invalid" and field:
        if fault["type"] == "missing":
            return f"the field {field} is missing"
        found = f"{fault['input']!r:.60}"
        if fault["type"].startswith("date_"):
            return f"{field} is {found}, which is not a date written as YYYY-MM-DD"
        return f"{field} is {found} ({fault['msg']})"
    if text.startswith((b"<<<<<<<", b"=======", b">>>>>>>")):
        return "it is a marker of a git conflict"
    if b"\r" in text.strip():
        return "its rows are separated by carriage returns, not line feeds"
    try:
        text.decode()
    except UnicodeDecodeError:
        return "it is not UTF-8 text"
    return f"it is not one JSON object ({fault['msg']})"
