"""Completes a page by OCR: first the words that its fonts did not yield, then its pictures.

Only those parts are given to Tesseract, so the figures, the English and the table cells that were
decoded stay exact.
"""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from operator import attrgetter

import pypdfium2

from gr_pipeline.text.layout import Word
from gr_pipeline.text.ocr import FoundWord, Tesseract, confidence, sure_lines
from gr_pipeline.text.pages import Draft, decoded_page, joined, typed_method
from gr_pipeline.text.pictures import PagePicture, Picture
from gr_pipeline.text.results import UNKNOWN, Method, PageText

_WIDEST_SPACE = 1.0  # in font sizes; a wider one parts two table cells
_MARGIN = 24  # pixels around each cut-out
_TALLEST_SHEET = 8000  # pixels
_GAP_DPI = 250
_VERY_SURE = 90  # Tesseract is sure of some English words that it takes for Marathi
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
    if lines and not joined(lines):  # the fonts may be wrong about where their words are
        draft, lines = Draft([], has_picture=True), []
    if draft.has_picture:
        found = _read_picture(draft, page, tesseract)
        for place, text in reversed(found):
            lines.insert(place, text)
        uses_ocr |= any(text != UNKNOWN for _, text in found)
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
        for gap, words in zip(level, _read_in_either_language(cut_outs, tesseract), strict=True):
            text = " ".join(word.marked for word in words)
            if text.strip(f"{UNKNOWN} "):
                read[id(gap)] = _with_typed_figures(text, gap)
    return read


def _read_in_either_language(cut_outs: list[Picture], tesseract: Tesseract) -> list[list[FoundWord]]:
    found = list(_read_cut_outs(cut_outs, "mar", tesseract))
    doubtful = [place for place, words in enumerate(found) if confidence(words) < _VERY_SURE]
    if "eng" in tesseract.languages:
        english = _read_cut_outs([cut_outs[place] for place in doubtful], "eng", tesseract)
        for place, words in zip(doubtful, english, strict=True):
            has_letters = any(_LATIN_LETTERS.search(word.text) for word in words)
            if has_letters and confidence(words) >= _VERY_SURE:
                found[place] = words
    return found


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
    typed = _FIGURE.findall(" ".join("".join(run.text for run in word.runs) for word in gap))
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
    for language, turn in _TRIES:
        if language not in tesseract.languages:
            continue
        words = tesseract.read(typed.turned(turn).to_pgm(), language)
        lines = sure_lines(words)
        if lines:
            first = lines[0][0]
            place = next((place for place, row in enumerate(rows) if row > first), len(rows))
            return [(place, text) for _, text in lines]
        if len(words) < _FEW_WORDS and turn == 0 and decoded_page(draft).text:
            return []
    return [(len(rows), UNKNOWN)]
