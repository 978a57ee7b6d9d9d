"""Finds the fonts whose text is garbage, by the words that they yield in a whole document.

An 8-bit font draws Devanagari in the places of Latin letters, so its words come out as `+ÉäiÉÚ®ú` or
`egkjk"Vª`. Each family has its own layout and may hide its name, so neither is relied on.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from gr_pipeline.text.devanagari import ODD_CHARACTERS, count_malformed
from gr_pipeline.text.fonts import Font
from gr_pipeline.text.layout import Word
from gr_pipeline.text.results import UNKNOWN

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


def marked(line: list[Word], failed: set[str]) -> list[Word]:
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
