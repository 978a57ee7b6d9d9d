"""Draws a page with PDFium, and cuts out the parts that Tesseract is to read."""

import math
from dataclasses import dataclass

import pypdfium2

from gr_pipeline.text.layout import Word
from gr_pipeline.text.ocr import DPI

_MOST_PIXELS = 16_000_000
_WHITE = b"\xff"
_DARKEST_PAPER = 200
# How far a word's ink may reach beyond its baseline and its ends, in font sizes.
_ABOVE, _BELOW, _BESIDE = 1.05, 0.42, 0.12
_THICKEST_RULE, _SHORTEST_RULE = 3, 12  # points
_BODY = 0.3  # a height above the baseline at which every letter has ink


@dataclass
class Picture:
    """Rows of grey pixels."""

    rows: list[bytes]

    @property
    def width(self) -> int:
        return max(map(len, self.rows), default=0)

    def turned(self, degrees: int) -> "Picture":
        """Turned clockwise, by a multiple of 90."""
        rows = self.rows
        for _ in range(degrees // 90):
            pixels, width = b"".join(reversed(rows)), len(rows[0])
            rows = [pixels[column::width] for column in range(width)]
        return Picture(rows)

    def to_pgm(self) -> bytes:
        width = self.width
        pixels = b"".join(row.ljust(width, _WHITE) for row in self.rows)
        return b"P5 %d %d 255\n" % (width, len(self.rows)) + pixels


class PagePicture(Picture):
    """A page, turned so that text which runs in the direction `degrees` is level."""

    def __init__(self, page: pypdfium2.PdfPage, degrees: int, dpi: int = DPI) -> None:
        self._degrees = degrees % 360
        self._scale = min(dpi / 72, math.sqrt(_MOST_PIXELS / max(1, math.prod(page.get_size()))))
        _hide_rules(page)
        turn = (degrees - page.get_rotation()) % 360
        bitmap = page.render(scale=self._scale, rotation=turn, grayscale=True, draw_annots=False)
        pixels, width = bytes(bitmap.buffer), bitmap.width
        self.rows = [pixels[start : start + width] for start in range(0, len(pixels), bitmap.stride)]
        left, bottom, right, top = page.get_bbox()
        origins = {0: (left, top), 90: (bottom, -left), 180: (-right, -bottom), 270: (-top, right)}
        self._left, self._top = origins[self._degrees]

    def is_level(self, word: Word) -> bool:
        return word.first.degrees % 360 == self._degrees

    def row_of(self, word: Word, height: float = _BODY) -> int:
        """The row that lies `height` font sizes above the word's baseline."""
        row = round((self._top - word.first.baseline - height * word.size) * self._scale)
        return min(max(row, 0), len(self.rows))

    def erase(self, word: Word) -> None:
        left, right = self._columns([word])
        for number in range(self.row_of(word, _ABOVE), self.row_of(word, -_BELOW)):
            row = self.rows[number]
            self.rows[number] = row[:left] + _WHITE * len(row[left:right]) + row[right:]

    def cut_out(self, words: list[Word]) -> Picture:
        """Words of one line, without what reaches in from the lines above and below."""
        left, right = self._columns(words)
        tallest = max(words, key=lambda word: word.size)
        top, body, bottom = (self.row_of(tallest, height) for height in (_ABOVE, _BODY, -_BELOW))
        upper = [row[left:right] for row in self.rows[top:body]]
        lower = [row[left:right] for row in self.rows[body:bottom]]
        return Picture(_from_first_gap(upper) + _from_first_gap(lower[::-1])[::-1])

    def _columns(self, words: list[Word]) -> tuple[int, int]:
        start = min(word.start - _BESIDE * word.size for word in words)
        end = max(word.end + _BESIDE * word.size for word in words)
        return max(0, round((start - self._left) * self._scale)), max(
            0, round((end - self._left) * self._scale)
        )


def _hide_rules(page: pypdfium2.PdfPage) -> None:
    """Tesseract takes a table's rule, or an underline, for part of the word beside it."""
    for path in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_PATH]):
        left, bottom, right, top = path.get_bounds()
        thickness, length = sorted((right - left, top - bottom))
        if thickness < _THICKEST_RULE and length > _SHORTEST_RULE:
            pypdfium2.raw.FPDFPageObj_SetIsActive(path, False)


def _from_first_gap(rows: list[bytes]) -> list[bytes]:
    blank = (number for number, row in enumerate(rows) if min(row, default=255) > _DARKEST_PAPER)
    return rows[next(blank, 0) :]
