"""Reads a whole PDF in this process, with no caps. `PdfWorker` is the safe way to call it."""

import io
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import pypdfium2
from pypdf import PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError

from gr_pipeline.text.content import ContentReader
from gr_pipeline.text.judging import failed_fonts
from gr_pipeline.text.mending import mended_page
from gr_pipeline.text.ocr import NoOcr, Tesseract
from gr_pipeline.text.pages import decoded_page, draft_page
from gr_pipeline.text.results import Extraction, PageText
from gr_pipeline.text.signatures import read_signatures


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
        signatures = read_signatures(reader, data)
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
