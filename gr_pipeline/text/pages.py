"""Turns a page's runs of text into words, lines and its text, and marks the words that are garbage.

An 8-bit font draws Devanagari in the places of Latin letters, so its words come out as `+ÉäiÉÚ®ú` or
`egkjk"Vª`. Each family has its own layout and may hide its name, so a font is judged only by the words
that it yields in the whole document.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from pypdf import PageObject

from gr_pipeline.text.content import ContentReader, Run
from gr_pipeline.text.fonts import Font
from gr_pipeline.text.results import UNKNOWN, Method, PageText, unread_share
from gr_pipeline.text.spelling import (
    ODD_CHARACTERS,
    count_malformed,
    is_in_drawn_order,
    logical_order,
    with_plain_reph,
)
from gr_pipeline.values import one_script

# Distances in font sizes.
_NEW_LINE = 0.6
_WORD_GAP = 0.2
_STEP_BACK = 1.0
_NEW_BLOCK = 4.0
_CLEARLY_BELOW = 1.0


class Word(NamedTuple):
    """What stands between two spaces, and the runs that drew it."""

    text: str
    runs: tuple[Run, ...]

    @property
    def first(self) -> Run:
        return self.runs[0]

    @property
    def start(self) -> float:
        return min(run.start for run in self.runs)

    @property
    def end(self) -> float:
        return max(run.end for run in self.runs)

    @property
    def size(self) -> float:
        return max(run.size for run in self.runs)


@dataclass
class _Phrase:
    """Runs that were drawn one behind another with no gap."""

    start: float
    end: float
    runs: list[Run]


@dataclass
class _Line:
    """Phrases on one baseline. Word draws some brackets out of turn, so they are read by position."""

    first: Run
    phrases: list[_Phrase]

    def words(self) -> list[Word]:
        """With their letters in the order of drawing."""
        runs, end = [], -math.inf
        for phrase in sorted(self.phrases, key=lambda phrase: phrase.start):
            if phrase.start - end > _WORD_GAP * self.first.size:
                runs.append(self.first._replace(text=" "))
            runs += phrase.runs
            end = phrase.end
        groups = (tuple(group) for kind, group in groupby(runs, _kind) if kind != "space")
        return [Word("".join(run.text for run in group), group) for group in groups]

    def add(self, run: Run) -> None:
        last = self.phrases[-1]
        if last.start - _STEP_BACK * run.size <= run.start <= last.end + _WORD_GAP * run.size:
            last.runs.append(run)
            last.end = max(last.end, run.end)
        else:
            self.phrases.append(_Phrase(run.start, run.end, [run]))


def lines_of(runs: list[Run]) -> list[list[Word]]:
    lines = [line.words() for line in _reading_order(_lines(runs))]
    # A text layer may give its letters in the order of Unicode, or in that of its glyphs.
    of_layer = (word.text for line in lines for word in line if word.first.font.trusts_layer)
    layer_is_drawn = is_in_drawn_order(" ".join(of_layer))
    for line in lines:
        for place, word in enumerate(line):
            if word.first.font.trusts_layer and not layer_is_drawn:
                line[place] = word._replace(text=with_plain_reph(word.text))
            elif not word.text.isascii():
                line[place] = word._replace(text=logical_order(word.text))
    return lines


def _kind(run: Run) -> str:
    """A bullet is no part of the word behind it."""
    if run.text == " ":
        return "space"
    if run.font.draws_symbols:
        return "symbol"
    return "letters"


def _lines(runs: list[Run]) -> list[_Line]:
    lines: list[_Line] = []
    for run in runs:
        if lines and _share_a_line(lines[-1].first, run):
            lines[-1].add(run)
        else:
            lines.append(_Line(run, [_Phrase(run.start, run.end, [run])]))
    return [line for line in lines if any(run.text != " " for it in line.phrases for run in it.runs)]


def _share_a_line(first: Run, second: Run) -> bool:
    apart = abs(first.baseline - second.baseline)
    return first.degrees == second.degrees and apart <= _NEW_LINE * max(first.size, second.size)


def _reading_order(lines: list[_Line]) -> list[_Line]:
    """Keep the drawing order, which keeps table cells whole, but move a block ahead of any wholly below it.

    Word draws the footer first and text boxes last, and a subject is often in a text box.
    """
    blocks: list[list[_Line]] = []
    for line in lines:
        if blocks and 0 <= _drop(blocks[-1][-1], line) <= _NEW_BLOCK:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    ordered: list[list[_Line]] = []
    for block in blocks:
        place = len(ordered)
        while place and _drop(block[-1], ordered[place - 1][0]) > _CLEARLY_BELOW:
            place -= 1
        ordered.insert(place, block)
    return [line for block in ordered for line in block]


def _drop(upper: _Line, lower: _Line) -> float:
    """How far `lower` lies below `upper`, in font sizes. Lines of different directions are level."""
    if upper.first.degrees != lower.first.degrees:
        return 0
    return (upper.first.baseline - lower.first.baseline) / (max(upper.first.size, lower.first.size) or 1)


_MOST_UNLIKE_ENGLISH = 1 / 3  # of a font's different words in Latin letters
_MOST_MALFORMED = 0.10  # of its different words in Devanagari

# For each letter, those that hardly ever follow it in English or in an Indian name.
_RARE_AFTER = {
    "b": "fkqxz", "c": "fgjvwxz", "d": "qxz", "f": "bcdghjkmnpqvwxz", "g": "fkqxz", "h": "jqxz",
    "j": "bcdfjklmpqstvwxz", "k": "fgjqvxz", "l": "jqxz", "m": "qxz", "n": "x", "o": "q", "p": "fjqxz",
    "q": "bcdefghjklmnopqrsvwxyz", "r": "qxz", "s": "jxz", "t": "jqxz", "u": "qu", "v": "bfjmpqvwxz",
    "w": "cfgjmpqvxz", "x": "bdfgjknqrwz", "y": "fjkqvxz", "z": "bcdfgjkmnpqrstvwx",
}  # fmt: skip
_SIGNS_OF_GARBAGE = (
    f"[{ODD_CHARACTERS}]",
    "[a-z][A-Z]",
    r"[A-Za-z][;\"\[\]$%^=+<>?!][a-z]",
    r"[A-Za-z][{}|\\~`^]|[{}|\\~`^][A-Za-z]",
    "(?<![A-Za-z])[b-df-hj-np-tv-xz]{4,}(?![a-z])",
    "(?<![aeiou])kk|kk(?![aeiou])",
    *(f"{letter}[{following}]" for letter, following in _RARE_AFTER.items()),
)
_UNLIKE_ENGLISH = re.compile("|".join(_SIGNS_OF_GARBAGE))
_LATIN = re.compile(f"[A-Za-z]{{2}}|[A-Za-z][^ .][A-Za-z]|[{ODD_CHARACTERS}]")
_ADDRESS = re.compile(r"www\.|https?:|\.(?:gov|nic|com|org|in|docx?|pdf|xlsx?)\b")
# Roman numerals, units, and names such as GeM and MahaDBT. They say nothing about a font.
_NO_WORD = re.compile(
    r"\(?(?:[ivx]+|[\d.]*(?:µ[gml]|[kM]W|kV|kg|pH)\S*|(?:[ei]|[A-Z][aeiou]|Maha)[A-Z][A-Za-z]*)[).,]*"
)
_TWO_ODD = re.compile(f"[{ODD_CHARACTERS}].*[{ODD_CHARACTERS}]")
_FIGURES = re.compile(r"[\d.,:/()%-]*")


def failed_fonts(words: Iterable[Word]) -> set[str]:
    """The keys of the fonts that yield garbage."""
    yields: dict[Font, set[str]] = defaultdict(set)
    for word in words:
        fonts = {run.font for run in word.runs}
        for font in fonts:
            if len(fonts) == 1 or font.has_devanagari:
                yields[font].add(word.text)
            else:
                yields[font].add("".join(run.text for run in word.runs if run.font is font))
    return {font.key for font, texts in yields.items() if _is_garbage(font, texts)}


def _with_garbage_marked(line: list[Word], failed: set[str]) -> list[Word]:
    """The line with a mark for each word of a failed font, except figures, which any font draws rightly.

    Some 8-bit text was pasted in a sound font, and shows as garbage on the page too. That is also marked.
    """
    has_garbage = any(_TWO_ODD.search(word.text) for word in line)
    words = []
    for word in line:
        has_failed = any(run.font.key in failed and not _FIGURES.fullmatch(run.text) for run in word.runs)
        if has_failed or (has_garbage and _UNLIKE_ENGLISH.search(word.text)):
            word = word._replace(text=UNKNOWN)
        words.append(word)
    return words


def _is_garbage(font: Font, texts: set[str]) -> bool:
    if font.has_devanagari:
        malformed, words = count_malformed(" ".join(text for text in texts if UNKNOWN not in text))
        return malformed > max(1, _MOST_MALFORMED * words)
    if not font.letters_without_width.isdisjoint("".join(texts)):  # they are vowel signs
        return True
    return is_unlike_english(texts)


def is_unlike_english(texts: Iterable[str]) -> bool:
    """Whether too many of these words are. Those that are not in Latin letters do not count."""
    parts = {part for text in texts if not _ADDRESS.search(text) for part in re.split("[-/]", text)}
    latin = [part for part in parts if _LATIN.search(part) and not _NO_WORD.fullmatch(part)]
    unlike = [text for text in latin if _UNLIKE_ENGLISH.search(text)]
    return len(unlike) > _MOST_UNLIKE_ENGLISH * len(latin)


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
        return Draft([_with_garbage_marked(line, failed_fonts) for line in self.lines], self.has_picture)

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
    if draft.has_picture:
        lines.append(UNKNOWN)
    text = publishable_text(lines)
    if not text:
        return PageText(Method.UNREADABLE, needs_ocr=True)
    return PageText(typed_method(draft), text, needs_ocr)


def typed_method(draft: Draft) -> Method:
    for word in draft.words:
        if count_malformed(word.text)[1] and not any(run.font.trusts_layer for run in word.runs):
            return Method.GLYPHS
    return Method.LAYER


def publishable_text(lines: list[str]) -> str:
    """The text to publish, or "" if most of its words are unread."""
    text = "\n".join(filter(None, lines))
    if unread_share(text) > _MOST_UNREAD:
        return ""
    text = _BROKEN_WORD.sub("\\1\n", text).replace("\xad", "-")
    return one_script(text.strip())
