"""Reads a whole PDF in this process, with no caps. `PdfWorker` is the safe way to call it."""

import io

from pypdf import PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError

from gr_pipeline.text.content import ContentReader
from gr_pipeline.text.ocr import ocr_first_page
from gr_pipeline.text.pages import read_page
from gr_pipeline.text.results import Extraction, Method
from gr_pipeline.text.signatures import read_signatures


def extract(data: bytes, *, ocr_seconds: float = 30) -> Extraction:
    """Read the pages and signatures. OCR may take `ocr_seconds`, and 0 turns it off.

    A faulty PDF gives an `error`; only `MemoryError` is raised.
    """
    try:
        reader = PdfReader(io.BytesIO(data))  # this tries the empty password
        content = ContentReader()
        pages = [read_page(page, content) for page in reader.pages]
        signatures = read_signatures(reader, data)
    except MemoryError:
        raise
    except FileNotDecryptedError:
        return Extraction(error="encrypted: it needs a password")
    except DependencyError:
        return Extraction(error="encrypted: its cipher is not available")
    except Exception as error:  # only the type is kept, as pypdf's messages can hold memory addresses
        return Extraction(error=f"broken: it cannot be parsed ({type(error).__name__})")
    if not pages:
        return Extraction(error="broken: it has no pages")
    if ocr_seconds and pages[0].method is Method.UNREADABLE:
        pages[0] = ocr_first_page(data, ocr_seconds)
    return Extraction(tuple(pages), signatures)
