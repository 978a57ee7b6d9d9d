"""The values that extraction returns."""

from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any, Self

# Raise this when a change alters the text or facts of any PDF, so that stored results are redone.
EXTRACTOR_VERSION = 3

# Stands in the text for a glyph, a word or a picture that could not be read.
UNKNOWN = "\N{REPLACEMENT CHARACTER}"


def unread_share(text: str) -> float:
    words = text.split()
    return sum(UNKNOWN in word for word in words) / (len(words) or 1)


class Method(StrEnum):
    """How a page was read, or why it has no text."""

    GLYPHS = "glyphs"
    LAYER = "layer"
    OCR = "ocr"
    IMPORTED = "imported"
    UNREADABLE = "unreadable"
    EMPTY = "empty"


@dataclass(frozen=True)
class PageText:
    """One page's text, which is "" if the page is unreadable or empty."""

    method: Method
    text: str = ""
    needs_ocr: bool = False  # it has unread words or a picture, and OCR has not been tried


@dataclass(frozen=True)
class Signature:
    """What a digital signature says of itself. Its validity is not checked."""

    signer: str | None
    time: str | None  # ISO 8601, with the signer's offset if the PDF gives one
    covers_whole_file: bool


@dataclass(frozen=True)
class Extraction:
    """The pages and signatures of one PDF, or the reason why it could not be read.

    `error` starts with `encrypted`, `broken`, `timeout`, `memory`, `crashed` or `unavailable`.
    """

    pages: tuple[PageText, ...] = ()
    signatures: tuple[Signature, ...] = ()
    error: str | None = None
    failed_fonts: tuple[str, ...] = ()  # the keys of those that yield garbage

    @property
    def texts(self) -> list[str]:
        return [page.text for page in self.pages]

    @property
    def ocr_due(self) -> list[int]:
        """The numbers of the pages that need OCR, counted from 1."""
        return [number for number, page in enumerate(self.pages, 1) if page.needs_ocr]

    def with_page(self, number: int, page: PageText) -> Self:
        return replace(self, pages=(*self.pages[: number - 1], page, *self.pages[number:]))

    def row_fields(self) -> dict[str, Any]:
        """The fields of a facts row that do not depend on who issued the document."""
        return {
            "extractor": EXTRACTOR_VERSION,
            "machine_extracted": True,
            "pages": len(self.pages),
            "read": [page.method.value for page in self.pages],
            "ocr_due": self.ocr_due,
            "signatures": [asdict(signature) for signature in self.signatures],
            "error": self.error,
        }
