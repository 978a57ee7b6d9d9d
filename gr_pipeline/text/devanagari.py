"""Turns Devanagari from the order in which glyphs are drawn into the order of Unicode text."""

import re
import unicodedata

VIRAMA = "\u094d"
# The hook above a syllable that stands for a र् before it. A noncharacter, so no real text holds it.
REPH = "\ufdd0"
# What an 8-bit font's letters look like in a text layer, less signs that English has too, such as ° ± ½.
ODD_CHARACTERS = "\x7f-\x9f¡¢¤-¦¨ª-¬¯´-¶¸-º¿-ÖØ-öø-\u02ff"

_CONSONANT = "[क-ह\u0958-\u095f]\u093c?"
_CLUSTER = f"(?:{_CONSONANT}{VIRAMA}\u200d?){{0,5}}{_CONSONANT}"
_VOWEL_SIGNS = "\u093e-\u094c\u0962\u0963"
_NASALS = "\u0901\u0902"

_SHORT_I = re.compile(f"ि([{REPH}{_NASALS}]{{0,2}})({_CLUSTER})")
_REPH = re.compile(f"({_CLUSTER}|[अ-औ])([{_VOWEL_SIGNS}{_NASALS}]{{0,4}}){REPH}")
_LATE_RAKAR = re.compile(f"([{_VOWEL_SIGNS}])({VIRAMA}र)")
_EARLY_NASAL = re.compile(f"([{_NASALS}])([{_VOWEL_SIGNS}]{{1,2}})")
# A mark typed twice is drawn twice in one place, and a reader sees one.
_OVERPRINTED = re.compile("([\u0901\u0902\u0941-\u0948\u094d])\\1+")
_SPLIT_VOWELS = {
    "ाे": "ो", "ेा": "ो", "ैा": "ौ", "ॅा": "ॉ", "ाै": "ौ", "ाॅ": "ॉ", "अा": "आ", "अो": "ओ", "अौ": "औ", "अॉ": "ऑ",
    "आे": "ओ", "आै": "औ", "आॅ": "ऑ", "एे": "ऐ", "एॅ": "ऍ",
}  # fmt: skip

_ONLY_DRAWN = re.compile(f"(?<![क-ह\u093c])ि|{REPH}(?![क-ह])")
_WORD = re.compile("[\u0900-\u0963\u0972]+")
_MALFORMED = re.compile(f"^[{_VOWEL_SIGNS}{_NASALS}{VIRAMA}]|[{_VOWEL_SIGNS}{VIRAMA}][{_VOWEL_SIGNS}]")


def logical_order(drawn: str) -> str:
    """Move ि behind its consonants and the reph before them, and join vowels drawn in two parts."""
    text = drawn.replace(f"इ{REPH}", "ई")
    text = _LATE_RAKAR.sub(r"\2\1", _SHORT_I.sub(r"\2ि\1", text))
    text = _REPH.sub(rf"र{VIRAMA}\1\2", text).replace(REPH, f"र{VIRAMA}")
    text = _OVERPRINTED.sub(r"\1", _EARLY_NASAL.sub(r"\2\1", text))
    for parts, vowel in _SPLIT_VOWELS.items():
        text = text.replace(parts, vowel)
    return unicodedata.normalize("NFC", text)


def with_plain_reph(text: str) -> str:
    """For text that is in Unicode's order already."""
    return unicodedata.normalize("NFC", text.replace(REPH, f"र{VIRAMA}"))


def is_in_drawn_order(text: str) -> bool:
    """Whether a ि or a reph stands where it can only be drawn, and not be written."""
    return bool(_ONLY_DRAWN.search(text))


def count_malformed(text: str) -> tuple[int, int]:
    """How many Devanagari words have a vowel sign where none can stand, and how many there are in all."""
    words = _WORD.findall(text)
    return sum(bool(_MALFORMED.search(word)) for word in words), len(words)
