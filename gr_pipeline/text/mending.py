"""Completes a page by OCR: first the words that its fonts did not yield, then its pictures.

Only those parts are given to Tesseract, so the figures, the English and the table cells that were
decoded stay exact.
"""

import re
import unicodedata
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from operator import attrgetter

import pypdfium2

from gr_pipeline.text.judging import is_unlike_english
from gr_pipeline.text.layout import Word
from gr_pipeline.text.ocr import SURE, FoundWord, Tesseract, confidence, is_level, sure_lines
from gr_pipeline.text.pages import Draft, decoded_page, joined, typed_method
from gr_pipeline.text.pictures import PagePicture, Picture
from gr_pipeline.text.results import UNKNOWN, Method, PageText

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
    parts = [list(_parts(line)) for line in draft.lines]
    gaps = [part for line in parts for part in line if UNKNOWN in part[0].text]
    read = _read_gaps(gaps, page, tesseract)
    lines = [" ".join(read.get(id(part)) or _text(part) for part in line) for line in parts]
    uses_ocr = bool(read)
    if lines and not joined(lines) and all(map(_is_embedded, gaps)):
        # The fonts may be wrong about where their words are.
        draft, lines = Draft([], has_picture=True), []
    if draft.has_picture:
        found = _read_picture(draft, page, tesseract)
        for place, text in reversed(found):
            lines.insert(place, text)
        uses_ocr |= any(text.strip(f"{UNKNOWN} ") for _, text in found)
        if not uses_ocr and found and not decoded_page(draft).text:
            return PageText(Method.UNREADABLE)
    text = joined(lines)
    if not text:
        return PageText(Method.UNREADABLE)
    return PageText(Method.OCR if uses_ocr else typed_method(draft), text)


def _text(words: list[Word]) -> str:
    return " ".join(word.text for word in words)


def _parts(line: list[Word]) -> Iterator[list[Word]]:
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
    doubtful = [place for place, words in enumerate(found) if confidence(words) < _VERY_SURE]
    if "eng" not in tesseract.languages:
        return found
    english = dict(
        zip(doubtful, _read_cut_outs([cut_outs[it] for it in doubtful], "eng", tesseract), strict=True)
    )
    latin = {place: words for place, words in english.items() if _shows_latin(gaps[place], words)}
    is_garbage = is_unlike_english(word.text for words in latin.values() for word in words)
    for place, words in latin.items():
        found[place] = [] if is_garbage or confidence(words) < _VERY_SURE else words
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
        for word in tesseract.read(sheet.to_pgm(), language, one_column=True):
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
    upright = directions.most_common(1)[0][0] if directions else page.get_rotation()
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
        words = tesseract.read(picture.turned(turn).to_pgm(), language)
        if is_level(words) and confidence(words) > confidence(surest):
            surest = words
        if confidence(surest) >= SURE:
            break
        if is_optional and turn == 0 and len(words) < _FEW_WORDS:
            return None
    return surest
