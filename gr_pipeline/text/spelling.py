"""Works out the characters that each glyph of a TrueType font stands for, and puts them in order.

Devanagari glyphs are drawn in another order than the one in which Unicode writes their characters.
"""

import io
import json
import re
import struct
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

from fontTools.ttLib import TTFont, newTable

TABLES_FILE = "glyph_tables.json"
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


@dataclass(frozen=True)
class Substitution:
    """A `GSUB` rule: the glyphs `parts` are drawn as the one glyph `result`."""

    parts: tuple[int, ...]
    result: int
    features: frozenset[str]


@dataclass(frozen=True)
class FontProgram:
    """What an embedded font says about its glyphs. Fonts of one `version` share their glyph ids."""

    version: str
    letters: dict[int, str]
    glyph_count: int
    gsub: bytes

    def substitutions(self) -> tuple[Substitution, ...]:
        if not self.gsub:
            return ()
        return _parse_gsub(self.gsub, self.glyph_count)


@lru_cache(maxsize=16)
def _glyph_names(count: int) -> list[str]:
    """Names that are the ids themselves, which spares fontTools the slow work of inventing names."""
    return [str(glyph) for glyph in range(count)]


def _id(name: str) -> int:
    return int(name.removeprefix("glyph"))  # fontTools' name for an id beyond the glyph count


def read_font_program(data: bytes) -> FontProgram:
    font = TTFont(io.BytesIO(data), lazy=True)
    (count,) = struct.unpack_from(">H", font.reader["maxp"], 4)
    (created,) = struct.unpack_from(">Q", font.reader["head"], 20)
    font.setGlyphOrder(_glyph_names(count))
    cmap: dict[int, str] = {}
    if "cmap" in font:
        cmap = font["cmap"].getBestCmap() or {}
    # Where characters share a glyph, the lowest wins: a hyphen, not a soft hyphen.
    letters = {_id(name): chr(code) for code, name in sorted(cmap.items(), reverse=True) if code >= 0x20}
    letters.pop(0, None)
    gsub = font.reader["GSUB"] if "GSUB" in font else b""
    return FontProgram(f"{count}-{created}", letters, count, gsub)


@lru_cache(maxsize=64)
def _parse_gsub(data: bytes, glyph_count: int) -> tuple[Substitution, ...]:
    font = TTFont()
    font.setGlyphOrder(_glyph_names(glyph_count))
    gsub = newTable("GSUB")
    gsub.decompile(data, font)
    if not (gsub.table.FeatureList and gsub.table.LookupList):
        return ()
    records = gsub.table.FeatureList.FeatureRecord
    rules = []
    for index, lookup in enumerate(gsub.table.LookupList.Lookup):
        features = frozenset(each.FeatureTag for each in records if index in each.Feature.LookupListIndex)
        for subtable in lookup.SubTable:
            for parts, result in _rules(getattr(subtable, "ExtSubTable", subtable)):
                rules.append(Substitution(tuple(map(_id, parts)), _id(result), features))
    return tuple(rules)


def _rules(subtable: Any) -> Iterator[tuple[list[str], str]]:
    if subtable.LookupType == 1:
        for source, result in subtable.mapping.items():
            yield [source], result
    elif subtable.LookupType == 4:
        for first, ligatures in subtable.ligatures.items():
            for ligature in ligatures:
                yield [first, *ligature.Component], ligature.LigGlyph


def is_devanagari(text: str) -> bool:
    return any("\u0900" <= char <= "\u097f" or char == REPH for char in text)


@cache
def learnt_tables() -> dict[str, dict[int, str]]:
    """Each known font version's spellings, as `benchmarks/glyph_tables.py` derived them."""
    tables = json.loads(files("gr_pipeline.text").joinpath(TABLES_FILE).read_bytes())
    return {
        version: {
            int(first) + place: text
            for first, run in table["glyphs"].items()
            for place, text in enumerate(run.split(" "))
        }
        for version, table in tables.items()
    }


def spell_font(font: FontProgram) -> dict[int, str]:
    """The text of each glyph that the font, or the table for its version, accounts for."""
    known = learnt_tables().get(font.version, {})
    # Word cuts `cmap` down but never renumbers. A font that contradicts the table is another font.
    if any(known.get(glyph, text) != text for glyph, text in font.letters.items() if is_devanagari(text)):
        known = {}
    known = known | font.letters
    if not any(map(is_devanagari, known.values())):
        return known
    return spell_glyphs(known, font.substitutions())


def spell_glyphs(letters: dict[int, str], rules: Sequence[Substitution]) -> dict[int, str]:
    """Extend `letters` by running the substitutions backwards until no more glyphs can be spelt."""
    known = _letters_between(letters) | letters
    halves = Counter(rule.parts[-1] for rule in rules if "half" in rule.features and len(rule.parts) == 2)
    if halves:
        known.setdefault(halves.most_common(1)[0][0], VIRAMA)
    while True:
        before = len(known)
        for rule in rules:
            if rule.result not in known and all(part in known for part in rule.parts):
                known[rule.result] = _spell(rule, "".join(known[part] for part in rule.parts))
        if len(known) == before:
            return known


def _spell(rule: Substitution, text: str) -> str:
    if text in (f"र{VIRAMA}", f"{VIRAMA}र"):
        if "rphf" in rule.features:
            return REPH
        if "blwf" in rule.features:
            return f"{VIRAMA}र"
        if "half" in rule.features:
            return f"ऱ{VIRAMA}"
    if re.search(f"[क-ह]र{VIRAMA}$", text):  # older fonts spell the र below a consonant in this order
        return f"{text[:-2]}{VIRAMA}र"
    if text.endswith(f"{VIRAMA * 2}र"):  # a half form with a र below it is again a half form
        return f"{text[:-3]}{VIRAMA}र{VIRAMA}"
    return text


def _letters_between(letters: dict[int, str]) -> dict[int, str]:
    """Fill each gap between two letters whose glyph ids are as far apart as their code points."""
    plain = sorted(
        (glyph, ord(text)) for glyph, text in letters.items() if len(text) == 1 and "\u0901" <= text <= "९"
    )
    return {
        low + step: chr(low_code + step)
        for (low, low_code), (high, high_code) in pairwise(plain)
        if high - low == high_code - low_code
        for step in range(1, high - low)
    }
