"""Lists the digital signatures in a PDF's form fields, without checking them."""

import re
from datetime import datetime
from typing import Any

from pypdf import PdfReader

from gr_pipeline.text.objects import elements, entry
from gr_pipeline.text.results import Signature

_PDF_TIME = re.compile(r"(?:D:)?(\d{8})(\d{4}(?:\d\d)?)(Z|[+-]\d\d(?:'?\d\d)?)?")


def read_signatures(reader: PdfReader, data: bytes) -> tuple[Signature, ...]:
    """The signed fields, in the form's order. `data` is the whole file."""
    pending = elements(entry(entry(reader.root_object, "/AcroForm"), "/Fields"))[::-1]
    seen, signatures = set(), []
    while pending:
        field = pending.pop()
        if id(field) in seen:
            continue
        seen.add(id(field))
        pending += elements(entry(field, "/Kids"))[::-1]
        value = entry(field, "/V")
        if ranges := elements(entry(value, "/ByteRange")):
            signer = " ".join(_text(entry(value, "/Name")).split()) or None
            signatures.append(Signature(signer, _iso_time(_text(entry(value, "/M"))), _covers(ranges, data)))
    return tuple(signatures)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    return str(value) if isinstance(value, str) else ""


def _iso_time(text: str) -> str | None:
    if not (match := _PDF_TIME.match(text)):
        return None
    day, time, offset = match.groups("")
    try:
        return datetime.fromisoformat(f"{day}T{time}{offset}".replace("'", "")).isoformat()
    except ValueError:
        return None


def _covers(ranges: list[Any], data: bytes) -> bool:
    """Whether the signed bytes are the whole file but for one hexadecimal string, the signature itself."""
    if len(ranges) != 4 or not all(isinstance(number, int) and number >= 0 for number in ranges):
        return False
    start, gap_start, gap_end, rest = ranges
    gap = data[gap_start:gap_end]
    return start == 0 and gap_end + rest == len(data) and bool(re.fullmatch(rb"<[0-9A-Fa-f\s]*>", gap))
