"""Checking that a file is whole and of its type, as far as the type allows."""

import re
import zipfile
from pathlib import Path

from gr_pipeline.domain.errors import RecordFault

_EDGE = 1024  # bytes that are read at each end
_BLANK = b"\xef\xbb\xbf \t\r\n"
_WEB_PAGE = re.compile(rb"<(!doctype html|html)\b", re.IGNORECASE)
_MAY_BE_A_WEB_PAGE = ("html", "htm")
_ZIPPED = ("zip", "xlsx", "docx", "ods", "odt", "kmz")
_Marks = dict[str, bytes | tuple[bytes, ...]]
_STARTS: _Marks = {"gz": b"\x1f\x8b", "7z": b"7z\xbc\xaf", "parquet": b"PAR1", "json": (b"{", b"[")}
_STARTS |= dict.fromkeys(_ZIPPED, b"PK")
_ENDS: _Marks = {"parquet": b"PAR1", "json": (b"}", b"]")}


def check_type(path: Path, file_type: str) -> None:
    """Raise `RecordFault` for a file, other than a PDF, that is empty, cut, or something else."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(_EDGE).lstrip(_BLANK)
        file.seek(max(0, size - _EDGE))
        tail = file.read().rstrip(_BLANK)
    if not size:
        raise RecordFault("empty_file", "the file has no bytes")
    if _WEB_PAGE.match(head) and file_type not in _MAY_BE_A_WEB_PAGE:
        raise RecordFault("wrong_type", f"it is a web page, and no {file_type} file")
    if not head.startswith(_STARTS.get(file_type, b"")):
        raise RecordFault("wrong_type", f"it does not begin as a {file_type} file does")
    if not tail.endswith(_ENDS.get(file_type, b"")) or (
        file_type in _ZIPPED and not zipfile.is_zipfile(path)
    ):
        raise RecordFault("cut_file", f"the {file_type} file stops after {size:,} bytes, before its end")
