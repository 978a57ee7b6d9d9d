"""Reads a whole PDF's pages and signatures in this process, with no caps.

`PdfWorker` is the safe way to call it: it runs this module as a program, which answers each line of JSON
with another.
"""

import io
import json
import math
import os
import re
import resource
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import pypdfium2
from pypdf import PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError

from gr_pipeline.text.content import ContentReader
from gr_pipeline.text.fonts import elements, entry
from gr_pipeline.text.mending import mended_page
from gr_pipeline.text.ocr import NoOcr, Tesseract
from gr_pipeline.text.pages import decoded_page, draft_page, failed_fonts
from gr_pipeline.text.results import Extraction, PageText, Signature

_GRACE_SECONDS = 5
_NICENESS = 5  # so that preservation gets a processor first
_SHARE_FOR_TESSERACT = 0.75
_PDF_TIME = re.compile(r"(?:D:)?(\d{8})(\d{4}(?:\d\d)?)(Z|[+-]\d\d(?:'?\d\d)?)?")


def _read_signatures(reader: PdfReader, data: bytes) -> tuple[Signature, ...]:
    """The signed fields, in the form's order and unchecked. `data` is the whole file."""
    pending = elements(entry(entry(reader.root_object, "/AcroForm"), "/Fields"))[::-1]
    seen, signatures = set(), []
    while pending:
        field = pending.pop()
        if id(field) in seen:
            continue
        seen.add(id(field))
        pending += elements(entry(field, "/Kids"))[::-1]
        value = entry(field, "/V")
        ranges = elements(entry(value, "/ByteRange"))
        if ranges:
            signer = " ".join(_text(entry(value, "/Name")).split()) or None
            signatures.append(Signature(signer, _iso_time(_text(entry(value, "/M"))), _covers(ranges, data)))
    return tuple(signatures)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if isinstance(value, str):
        return str(value)
    return ""


def _iso_time(text: str) -> str | None:
    match = _PDF_TIME.match(text)
    if not match:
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


def extract(data: bytes, *, ocr_seconds: float = 30) -> Extraction:
    """Read the pages and signatures. OCR may take `ocr_seconds`, and 0 turns it off.

    A faulty PDF gives an `error`; only `MemoryError` is raised.
    """
    extraction = _decode(data)
    if ocr_seconds and extraction.ocr_due:
        with suppress(NoOcr):
            tesseract = Tesseract(ocr_seconds)
            for number in extraction.ocr_due:
                page = read_by_ocr(data, number, extraction.failed_fonts, tesseract)
                extraction = extraction.with_page(number, page)
    return extraction


def read_by_ocr(data: bytes, number: int, failed: Iterable[str], tesseract: Tesseract) -> PageText:
    """One page of a PDF that `extract` could parse, given its `failed_fonts`. Raises `NoOcr`."""
    draft = draft_page(PdfReader(io.BytesIO(data)).pages[number - 1], ContentReader()).without(set(failed))
    try:
        with pypdfium2.PdfDocument(data) as document:
            return mended_page(draft, document[number - 1], tesseract)
    except (pypdfium2.PdfiumError, ValueError, OverflowError):  # it cannot be drawn
        return replace(decoded_page(draft), needs_ocr=False)


def _decode(data: bytes) -> Extraction:
    try:
        reader = PdfReader(io.BytesIO(data))  # this tries the empty password
        content = ContentReader()
        drafts = [draft_page(page, content) for page in reader.pages]
        signatures = _read_signatures(reader, data)
    except MemoryError:
        raise
    except FileNotDecryptedError:
        return Extraction(error="encrypted: it needs a password")
    except DependencyError:
        return Extraction(error="encrypted: its cipher is not available")
    except Exception as error:  # only the type is kept, as pypdf's messages can hold memory addresses
        return Extraction(error=f"broken: it cannot be parsed ({type(error).__name__})")
    if not drafts:
        return Extraction(error="broken: it has no pages")
    failed = failed_fonts(word for draft in drafts for word in draft.words)
    pages = tuple(decoded_page(draft.without(failed)) for draft in drafts)
    return Extraction(pages, signatures, failed_fonts=tuple(sorted(failed)))


def serve(seconds: float, memory_mb: int) -> None:
    os.nice(_NICENESS)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS refuses this limit, and a lower one may be in force already
        resource.setrlimit(resource.RLIMIT_AS, (memory_mb << 20, memory_mb << 20))
    print("ready", flush=True)
    for line in sys.stdin:
        signal.alarm(math.ceil(seconds) + _GRACE_SECONDS)  # ends an endless read even if the parent is dead
        try:
            answer = json.dumps(asdict(_answer(seconds, *json.loads(line))))
        except MemoryError:
            answer = ""  # the memory is free only once the exception is gone
        except NoOcr as error:
            answer = _failure(f"unavailable: {error}")
        except OSError as error:
            answer = _failure(f"unavailable: {error.strerror}")
        print(answer or _failure(f"memory: it needs more than {memory_mb} MB"), flush=True)
        signal.alarm(0)


def _answer(seconds: float, path: str, number: int | None, failed_fonts: list[str]) -> Extraction:
    """The whole PDF without OCR, or only the page with that number, by OCR."""
    data = Path(path).read_bytes()
    if number is None:
        return extract(data, ocr_seconds=0)
    return Extraction((read_by_ocr(data, number, failed_fonts, Tesseract(seconds * _SHARE_FOR_TESSERACT)),))


def _failure(reason: str) -> str:
    return json.dumps(asdict(Extraction(error=reason)))


if __name__ == "__main__":
    serve(*json.loads(sys.argv[1]))
