"""Reading JSON Lines files and folders of year files, however an editor or git has left them."""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from gr_pipeline.errors import WorkspaceError
from gr_pipeline.files import refuse_lfs_pointer
from gr_pipeline.ledger.record import UNKNOWN_PARTITION

T = TypeVar("T")

LONGEST_LINE = 1_000_000
TOO_LONG = "the line is longer than 1 MB"
_YEAR_FILE = re.compile(rf"([0-9]{{4}}|{UNKNOWN_PARTITION})\.jsonl")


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
            damaged(number, ": ".join([*map(str, fault["loc"]), fault["msg"]]))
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
