"""Reads an embedded TrueType font: which version it is, its plain letters and its substitutions."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from fontTools.ttLib import TTFont, newTable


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
        return _parse_gsub(self.gsub, self.glyph_count) if self.gsub else ()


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
    cmap = (font["cmap"].getBestCmap() if "cmap" in font else None) or {}
    # Where characters share a glyph, the lowest wins: a hyphen, not a soft hyphen.
    letters = {_id(name): chr(code) for code, name in sorted(cmap.items(), reverse=True) if code >= 0x20}
    letters.pop(0, None)
    return FontProgram(f"{count}-{created}", letters, count, font.reader["GSUB"] if "GSUB" in font else b"")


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
