"""Reads one page, and judges whether its text is fit to publish."""

import re

from pypdf import PageObject

from gr_pipeline.text.content import ContentReader, Drawing
from gr_pipeline.text.devanagari import count_malformed
from gr_pipeline.text.layout import page_text
from gr_pipeline.text.results import UNKNOWN, Method, PageText

_MOST_UNKNOWN = 0.02  # of the characters
_MOST_MALFORMED = 0.10  # of the Devanagari words
_MOST_ODD = 0.10  # of the characters
# A page with less text than a header and a stamp may have its content in a picture.
_LITTLE_TEXT = 200
_PICTURE_SHARE = 0.25
_OUTLINED_TEXT_CURVES = 500
# Accented letters and signs, as which 8-bit Devanagari fonts appear in a text layer.
_ODD = re.compile("[\x7f-\u02ff]")


def read_page(page: PageObject, reader: ContentReader) -> PageText:
    try:
        drawing = reader.read(page)
        area = abs(float(page.mediabox.width) * float(page.mediabox.height))
    except MemoryError:
        raise
    except Exception:  # pypdf raises anything on a damaged page, and the other pages may be sound
        return PageText(Method.UNREADABLE)
    text = page_text(drawing.runs)
    if (len(text) < _LITTLE_TEXT and _is_picture(drawing, area)) or _is_garbled(text):
        return PageText(Method.UNREADABLE)
    if not text:
        return PageText(Method.UNREADABLE if drawing.image_area else Method.EMPTY)
    return PageText(Method.GLYPHS if count_malformed(text)[1] else Method.LAYER, text)


def _is_picture(drawing: Drawing, page_area: float) -> bool:
    return drawing.image_area > _PICTURE_SHARE * page_area or drawing.curves > _OUTLINED_TEXT_CURVES


def _is_garbled(text: str) -> bool:
    characters = len("".join(text.split()))
    malformed, words = count_malformed(text)
    return (
        text.count(UNKNOWN) > _MOST_UNKNOWN * characters
        or len(_ODD.findall(text)) > _MOST_ODD * characters
        or malformed > max(1, _MOST_MALFORMED * words)
    )
