"""The JSON files of a mahgetGR or mahgetAllGR checkout: finding them, checking them and streaming them."""

import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TextIO

from gr_pipeline.errors import GRError, UsageError
from gr_pipeline.files import refuse_lfs_pointer
from gr_pipeline.legacy.rows import LegacyRow, Number, Unusable, read_row
from gr_pipeline.values import order_of, read_date

LARGEST_FILE = 2_000_000_000
_LONGEST_ELEMENT = 1_000_000
_BLOCK = 1 << 20
_BEST_COMPRESSION = 1032  # of the deflate format
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=lambda _: None)
_REMEDY = "Correct the file, or check it out again."


def _check_size(path: Path, checkpoint: Callable[[], None]) -> None:
    """Refuse a file that unpacks to more than the limit, holding no more than a block of it."""
    size, or_else = path.stat().st_size, ""
    if LARGEST_FILE / _BEST_COMPRESSION < size <= LARGEST_FILE and _is_gzipped(path):
        with path.open("rb") as file:
            file.seek(-4, io.SEEK_END)
            size = int.from_bytes(file.read(), "little")
        if size > LARGEST_FILE:
            or_else = ", or else it is cut off"
        else:  # that figure covers only the last member, and wraps at 4 GiB
            with _reading(path), gzip.open(path) as unpacked:
                while unpacked.tell() <= LARGEST_FILE and unpacked.read(_BLOCK):
                    checkpoint()
                size = unpacked.tell()
    if size > LARGEST_FILE:
        raise GRError(
            f"{path} is too large: over the limit of 2 GB unpacked{or_else}. "
            "Check that it is the right file, or split it into smaller ones."
        )


def elements(path: Path) -> Iterator[object]:
    """Stream the elements of a JSON array, since a file can be too large to load."""
    with _reading(path), gzip.open(path) if _is_gzipped(path) else path.open("rb") as file:
        head = file.read(64)
        refuse_lfs_pointer(path, head)
        file.seek(0)
        text = _Window(path, io.TextIOWrapper(file, json.detect_encoding(head), newline=""))
        if not text.skip("["):
            cause = "does not begin with [" if text.ahead() else "is empty"
            raise GRError(f"{path} {cause}, and a legacy file is one JSON array of rows. {_REMEDY}")
        if not text.skip("]"):
            yield text.element()
            while text.skip(","):
                yield text.element()
            if not text.skip("]"):
                raise text.fault("a comma or ] is expected" if text.ahead() else "it is cut off")
        if text.ahead():
            raise text.fault("text follows the end of the array")


class _Window:
    """The part of the text that is being read. It always reaches a whole element ahead."""

    def __init__(self, path: Path, file: TextIO) -> None:
        self._path, self._file = path, file
        self._text, self._at, self._lines_passed, self._is_last = "", 0, 0, False

    def ahead(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while True:
            found = _NOT_SPACE.search(self._text, self._at)
            self._at = found.start() if found else len(self._text)
            if self._is_last or len(self._text) - self._at >= _LONGEST_ELEMENT:
                return self._text[self._at : self._at + 1]
            block = self._file.read(_BLOCK)
            self._lines_passed += self._text.count("\n", 0, self._at)
            self._text, self._at, self._is_last = self._text[self._at :] + block, 0, not block

    def skip(self, mark: str) -> bool:
        found = self.ahead() == mark
        self._at += found
        return found

    def element(self) -> object:
        self.ahead()
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except RecursionError:
            raise self.fault("a row is nested too deeply") from None
        except json.JSONDecodeError as error:
            if not self._is_last and error.msg.startswith("Unterminated string"):
                raise self.fault("a row is longer than 1 MB") from None
            self._at = error.pos
            raise self.fault(f"it is cut off, or is not JSON ({error.msg})") from None
        if end - self._at > _LONGEST_ELEMENT:
            raise self.fault("a row is longer than 1 MB")
        self._at = end
        return value

    def fault(self, cause: str) -> GRError:
        line = self._lines_passed + self._text.count("\n", 0, self._at) + 1
        return GRError(f"{self._path}, line {line}: {cause}. {_REMEDY}")


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise GRError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise GRError(f"{path} cannot be unpacked ({error}). {_REMEDY}") from None


_NAME = re.compile(r"(merged_fetch|archive|wayback|pdfs|GRs)(_old)?(_log)?\.json(\.gz)?", re.IGNORECASE)


@dataclass
class LegacyFile:
    """A JSON file of an earlier program. Its rows show what kind it is, so it may have any name."""

    path: Path
    lists: bool = False
    reports_uploads: bool = False
    claims: bool = False

    @property
    def crawl_day(self) -> date | None:
        """A crawl log lies in a folder such as `16-Feb-2025_v1`."""
        if "websites" not in self.path.parts:
            return None
        return read_date(self.path.parent.name.partition("_")[0])

    def rows(self) -> Iterator[tuple[int, LegacyRow | Unusable]]:
        for number, value in enumerate(elements(self.path), start=1):
            try:
                yield number, read_row(value)
            except Unusable as fault:
                yield number, fault


def find_files(sources: Sequence[Path | str]) -> list[Path]:
    if not sources:
        raise UsageError("Name a checkout or a JSON file with --source.")
    found: dict[Path, Path] = {}
    for source in (Path(source).expanduser() for source in sources):
        if not (source.is_file() or source.is_dir()):
            raise UsageError(f"There is no file or folder {source}. Give --source a checkout or a JSON file.")
        paths = [source] if source.is_file() else sorted(_files_under(source))
        if not paths:
            raise UsageError(
                f"{source} has no merged_fetch.json, archive.json, wayback.json, GRs.json or GRs_log.json. "
                "Give --source a checkout of mahgetGR or mahgetAllGR, or one such file."
            )
        found |= {path.resolve(): path for path in paths}
    return list(found.values())


def examine(path: Path, checkpoint: Callable[[], None]) -> LegacyFile:
    """Read the file through, and raise if it is damaged or would be misread."""
    _check_size(path, checkpoint)
    file = LegacyFile(path)
    day_first, month_first_at = 0, ""
    for number, row in file.rows():
        checkpoint()
        if isinstance(row, Unusable):
            continue
        file.lists |= row.listed is not None
        file.reports_uploads |= row.upload is not None
        file.claims |= bool(row.claimed_capture or row.claimed_upload)
        order = order_of(row.date_text, row.code)
        day_first += order
        if order < 0 and not month_first_at:
            month_first_at = f"row {number} has {row.date_text}"
    if day_first < 0:
        raise GRError(
            f"The dates in {path} seem to put the month first ({month_first_at}). "
            "Save them as DD-MM-YYYY or YYYY-MM-DD."
        )
    return file


def _files_under(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in names if _NAME.fullmatch(name))
