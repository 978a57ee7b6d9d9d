"""Streaming the elements of a large JSON array, from a plain or gzipped file in any Unicode encoding."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from gr_pipeline.errors import GRError

LARGEST_FILE = 2_000_000_000
_LONGEST_ELEMENT = 1_000_000
_BLOCK = 1 << 20
_BEST_COMPRESSION = 1032  # of the deflate format
_SPACE = re.compile(r"[ \t\r\n]*")
_REMEDY = "Correct the file, or check it out again."


def check_size(path: Path, checkpoint: Callable[[], None] = lambda: None) -> None:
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
                while (size := unpacked.tell()) <= LARGEST_FILE and unpacked.read(_BLOCK):
                    checkpoint()
    if size > LARGEST_FILE:
        raise GRError(
            f"{path} is too large: over the limit of 2 GB unpacked{or_else}. "
            "Check that it is the right file, or split it into smaller ones."
        )


def elements(path: Path, number: Callable[[str], object]) -> Iterator[object]:
    """`number` is given the text of each JSON number, so that no digit is lost."""
    decoder = json.JSONDecoder(parse_int=number, parse_float=number, parse_constant=lambda _: None)
    with _reading(path), gzip.open(path) if _is_gzipped(path) else path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
        file.seek(0)
        text = _Window(path, io.TextIOWrapper(file, encoding, newline=""))
        text.begin()
        if not text.skip("]"):
            yield text.element(decoder)
            while text.skip(","):
                yield text.element(decoder)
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
            self._at = space.end() if (space := _SPACE.match(self._text, self._at)) else self._at
            if self._is_last or len(self._text) - self._at >= _LONGEST_ELEMENT:
                return self._text[self._at : self._at + 1]
            block = self._file.read(_BLOCK)
            self._lines_passed += self._text.count("\n", 0, self._at)
            self._text, self._at, self._is_last = self._text[self._at :] + block, 0, not block

    def skip(self, mark: str) -> bool:
        found = self.ahead() == mark
        self._at += found
        return found

    def begin(self) -> None:
        if self.skip("["):
            return
        if self._text.startswith("version https://git-lfs"):
            raise GRError(
                f"{self._path} is only a Git LFS pointer. "
                "Run `git lfs install` and `git lfs pull` in that checkout."
            )
        cause = "does not begin with [" if self.ahead() else "is empty"
        raise GRError(f"{self._path} {cause}, and a legacy file is one JSON array of rows. {_REMEDY}")

    def element(self, decoder: json.JSONDecoder) -> object:
        self.ahead()
        try:
            value, end = decoder.raw_decode(self._text, self._at)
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
