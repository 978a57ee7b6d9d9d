"""Turns the words of a page into its text, and says whether OCR could add to it."""

import re
from dataclasses import dataclass

from pypdf import PageObject

from gr_pipeline.text.content import ContentReader
from gr_pipeline.text.devanagari import count_malformed
from gr_pipeline.text.judging import marked
from gr_pipeline.text.layout import Word, lines_of
from gr_pipeline.text.results import UNKNOWN, Method, PageText, unread_share
from gr_pipeline.values import one_script

_MOST_UNREAD = 0.5  # of the words
_LITTLE_TEXT = 200  # characters, as in a header and a stamp
_PICTURE_SHARE = 0.1  # of the page; the emblem and a signature are smaller
_OUTLINED_TEXT_CURVES = 500
_BROKEN_WORD = re.compile(r"(?<=[^\s\d])\xad\n(\S+) ?\n?")


@dataclass(frozen=True)
class Draft:
    """A page's words, line by line, and whether it has a picture that may hold more."""

    lines: list[list[Word]]
    has_picture: bool

    def without(self, failed_fonts: set[str]) -> "Draft":
        """With the words of these fonts marked as unread."""
        return Draft([marked(line, failed_fonts) for line in self.lines], self.has_picture)

    @property
    def words(self) -> list[Word]:
        return [word for line in self.lines for word in line]


def draft_page(page: PageObject, reader: ContentReader) -> Draft:
    try:
        drawing = reader.read(page)
        lines = lines_of(drawing.runs)
    except MemoryError:
        raise
    except Exception:  # pypdf raises anything on a damaged page, which may still be drawn
        return Draft([], has_picture=True)
    is_large = drawing.image_share > _PICTURE_SHARE or drawing.curves > _OUTLINED_TEXT_CURVES
    return Draft(lines, has_picture=is_large or (drawing.image_share > 0 and not lines))


def decoded_page(draft: Draft) -> PageText:
    """The page as far as its fonts tell. A picture is marked as an unread line."""
    lines = [" ".join(word.text for word in line) for line in draft.lines]
    needs_ocr = draft.has_picture or any(UNKNOWN in line for line in lines)
    if not (lines or needs_ocr):
        return PageText(Method.EMPTY)
    if draft.has_picture and len("\n".join(lines)) < _LITTLE_TEXT:
        return PageText(Method.UNREADABLE, needs_ocr=True)
    text = joined([*lines, UNKNOWN] if draft.has_picture else lines)
    if not text:
        return PageText(Method.UNREADABLE, needs_ocr=True)
    return PageText(typed_method(draft), text, needs_ocr)


def typed_method(draft: Draft) -> Method:
    for word in draft.words:
        if count_malformed(word.text)[1] and not any(run.font.trusts_layer for run in word.runs):
            return Method.GLYPHS
    return Method.LAYER


def joined(lines: list[str]) -> str:
    """The text to publish, or "" if most of its words are unread."""
    text = "\n".join(filter(None, lines))
    if unread_share(text) > _MOST_UNREAD:
        return ""
    text = _BROKEN_WORD.sub("\\1\n", text).replace("\xad", "-")
    return one_script(text.strip())
