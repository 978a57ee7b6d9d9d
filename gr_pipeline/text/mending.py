"""Completes a page by OCR: first the words that its fonts did not yield, then its pictures.

Only those parts are given to Tesseract, so the figures, the English and the table cells that were
decoded stay exact.
"""

import math
import re
import unicodedata
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from operator import attrgetter

import pypdfium2

from gr_pipeline.text.ocr import (
    DPI,
    ONE_COLUMN,
    SURE,
    WHOLE_PAGE,
    FoundWord,
    Tesseract,
    confidence,
    is_level,
    sure_lines,
)
from gr_pipeline.text.pages import (
    Draft,
    Word,
    decoded_page,
    is_unlike_english,
    publishable_text,
    typed_method,
)
from gr_pipeline.text.results import UNKNOWN, Method, PageText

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
        return self._column_at(start), self._column_at(end)

    def _column_at(self, position: float) -> int:
        return max(0, round((position - self._left) * self._scale))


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


_WIDEST_SPACE = 1.0  # in font sizes; a wider one parts two table cells
_MARGIN = 24  # pixels around each cut-out
_TALLEST_SHEET = 8000  # pixels
_GAP_DPI = 250
_VERY_SURE = 90  # Tesseract is sure of some English words that it takes for Marathi
_LEAST_OF_A_GAP = 55
_ALIKE = 0.5
_FEW_WORDS = 5  # as Tesseract finds in a photograph or a seal
# Each is a language and a turn in degrees, for a sheet that went into the scanner the wrong way.
_TRIES = (("mar", 0), ("eng", 0), ("mar", 270), ("mar", 90), ("mar", 180), ("eng", 270), ("eng", 90))
_LATIN_LETTERS = re.compile("[A-Za-z]{2}")
_FIGURE = re.compile(r"\d+")

Gap = list[Word]  # unread words that stand side by side


def mended_page(draft: Draft, page: pypdfium2.PdfPage, tesseract: Tesseract) -> PageText:
    """The page with all that OCR can add. Raises `NoOcr`."""
    parts = [list(_gaps_and_words(line)) for line in draft.lines]
    gaps = [part for line in parts for part in line if UNKNOWN in part[0].text]
    read = _read_gaps(gaps, page, tesseract)
    lines = [" ".join(read.get(id(part)) or _text(part) for part in line) for line in parts]
    uses_ocr = bool(read)
    if lines and not publishable_text(lines) and all(map(_is_embedded, gaps)):
        # The fonts may be wrong about where their words are.
        draft, lines = Draft([], has_picture=True), []
    if draft.has_picture:
        found = _read_picture(draft, page, tesseract)
        for place, text in reversed(found):
            lines.insert(place, text)
        uses_ocr |= any(text.strip(f"{UNKNOWN} ") for _, text in found)
        if not uses_ocr and found and not decoded_page(draft).text:
            return PageText(Method.UNREADABLE)
    text = publishable_text(lines)
    if not text:
        return PageText(Method.UNREADABLE)
    if uses_ocr:
        return PageText(Method.OCR, text)
    return PageText(typed_method(draft), text)


def _text(words: list[Word]) -> str:
    return " ".join(word.text for word in words)


def _gaps_and_words(line: list[Word]) -> Iterator[list[Word]]:
    """Each gap of a line, and each of its other words alone."""
    part = line[:1]
    for word in line[1:]:
        last = part[-1]
        is_near = word.start - last.end < _WIDEST_SPACE * word.size
        if not (UNKNOWN in last.text and UNKNOWN in word.text and is_near):
            yield part
            part = []
        part.append(word)
    yield part


def _read_gaps(gaps: list[Gap], page: pypdfium2.PdfPage, tesseract: Tesseract) -> dict[int, str]:
    """The text of those that could be read, by their `id`."""
    by_direction = defaultdict(list)
    for gap in gaps:
        if gap[0].first.degrees % 90 == 0:
            by_direction[gap[0].first.degrees].append(gap)
    read = {}
    for degrees, level in by_direction.items():
        picture = PagePicture(page, degrees, _GAP_DPI)
        cut_outs = [picture.cut_out(gap) for gap in level]
        for gap, words in zip(level, _read_in_either_language(level, cut_outs, tesseract), strict=True):
            text = " ".join(word.marked for word in words)
            if text.strip(f"{UNKNOWN} "):
                read[id(gap)] = _with_typed_figures(text, gap)
    return read


def _read_in_either_language(
    gaps: list[Gap], cut_outs: list[Picture], tesseract: Tesseract
) -> list[list[FoundWord]]:
    found = list(_read_cut_outs(cut_outs, "mar", tesseract))
    for place, gap in enumerate(gaps):
        if confidence(found[place]) < _LEAST_OF_A_GAP or not _is_embedded(gap):
            found[place] = []
    if "eng" not in tesseract.languages:
        return found
    doubtful = [place for place, words in enumerate(found) if confidence(words) < _VERY_SURE]
    english = _read_cut_outs([cut_outs[place] for place in doubtful], "eng", tesseract)
    latin = {}
    for place, words in zip(doubtful, english, strict=True):
        if _shows_latin(gaps[place], words):
            latin[place] = words
    is_garbage = is_unlike_english(word.text for words in latin.values() for word in words)
    for place, words in latin.items():
        found[place] = []
        if not is_garbage and confidence(words) >= _VERY_SURE:
            found[place] = words
    return found


def _is_embedded(gap: Gap) -> bool:
    """If not, the picture shows the Latin letters of another font, and no Marathi."""
    return any(run.font.is_embedded for word in gap for run in word.runs)


def _shows_latin(gap: Gap, english: list[FoundWord]) -> bool:
    """Whether Tesseract is sure of Latin letters there, or sees the very ones that were typed."""
    seen = " ".join(word.text for word in english)
    if not _LATIN_LETTERS.search(seen):
        return False
    typed = unicodedata.normalize("NFKD", _typed(gap)).encode("ascii", "ignore").decode()
    return confidence(english) >= _VERY_SURE or SequenceMatcher(None, typed, seen).ratio() > _ALIKE


def _typed(gap: Gap) -> str:
    return " ".join("".join(run.text for run in word.runs) for word in gap)


def _read_cut_outs(cut_outs: list[Picture], language: str, tesseract: Tesseract) -> Iterator[list[FoundWord]]:
    """They are set one below another on a sheet, since each start of Tesseract takes time."""
    remaining = cut_outs[::-1]
    while remaining:
        sheet, tops = Picture([b""] * _MARGIN), []
        while remaining and len(sheet.rows) < _TALLEST_SHEET:
            tops.append(len(sheet.rows) - _MARGIN // 2)
            margin = b"\xff" * _MARGIN
            sheet.rows += [margin + row + margin for row in remaining.pop().rows] + [margin] * _MARGIN
        found: list[list[FoundWord]] = [[] for _ in tops]
        for word in tesseract.read(sheet.to_pgm(), language, ONE_COLUMN):
            found[max(0, bisect(tops, word.top + word.height // 2) - 1)].append(word)
        yield from (sorted(words, key=attrgetter("left")) for words in found)


def _with_typed_figures(text: str, gap: Gap) -> str:
    """Tesseract misreads figures that even an 8-bit font gives rightly."""
    typed = _FIGURE.findall(_typed(gap))
    if list(map(len, typed)) != list(map(len, _FIGURE.findall(text))):
        return text
    return _FIGURE.sub(lambda _: typed.pop(0), text)


def _read_picture(draft: Draft, page: pypdfium2.PdfPage, tesseract: Tesseract) -> list[tuple[int, str]]:
    """The lines that the page shows besides its typed ones, each with how many of those come before it."""
    directions = Counter(word.first.degrees for word in draft.words if word.first.degrees % 90 == 0)
    upright = max(directions, key=directions.__getitem__, default=page.get_rotation())
    typed = PagePicture(page, upright)
    for word in filter(typed.is_level, draft.words):
        typed.erase(word)
    rows = [typed.row_of(line[0]) for line in draft.lines]
    words = _surest_reading(typed, tesseract, is_optional=bool(decoded_page(draft).text))
    if words is None:
        return []
    lines = sure_lines(words)
    if not lines or is_unlike_english(word.text for word in words):
        return [(len(rows), UNKNOWN)]
    place = next((place for place, row in enumerate(rows) if row > lines[0][0]), len(rows))
    return [(place, text) for _, text in lines]


def _surest_reading(picture: Picture, tesseract: Tesseract, *, is_optional: bool) -> list[FoundWord] | None:
    """None if the picture has hardly any words, and the page has enough without it."""
    surest: list[FoundWord] = []
    for language, turn in _TRIES:
        if language not in tesseract.languages:
            continue
        words = tesseract.read(picture.turned(turn).to_pgm(), language, WHOLE_PAGE)
        if is_level(words) and confidence(words) > confidence(surest):
            surest = words
        if confidence(surest) >= SURE:
            break
        if is_optional and turn == 0 and len(words) < _FEW_WORDS:
            return None
    return surest
