"""Turns a PDF font into a map from the codes in a page's strings to text and widths."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fontTools.agl import toUnicode
from fontTools.encodings.StandardEncoding import StandardEncoding

from gr_pipeline.text.font_program import read_font_program
from gr_pipeline.text.objects import elements, entry
from gr_pipeline.text.results import UNKNOWN
from gr_pipeline.text.spelling import is_devanagari, spell_font
from gr_pipeline.text.to_unicode import parse_to_unicode

# 8-bit fonts that draw Devanagari in the places of Latin letters. C-DAC's Latin ones end in EN.
_LEGACY_FONT = re.compile(
    r"(?i)\bDV(?:B|BW|W)?[-_ ]?TT(?![a-z]*[-_ ]?EN)|kruti|devlys|shivaji|shree-?(?:dev|lipi)|shusha"
    r"|chanakya|\bAPS-?DV|akruti|\bkiran"
)
_PICTURE_FONT = re.compile(r"(?i)wingdings|webdings|dingbats|\bsymbol")
# Word's list bullets, by their codes in Symbol and Wingdings.
_BULLETS = {0x20: " ", 0x76: "❖", 0xA7: "▪", 0xB7: "•", 0xD8: "➢", 0xFC: "✓"}
_ENCODINGS = {"/WinAnsiEncoding": "cp1252", "/MacRomanEncoding": "mac_roman"}


@dataclass(frozen=True)
class Font:
    """A font as a page uses it. Widths are in thousandths of the font size."""

    texts: dict[int, str] = field(default_factory=dict)
    widths: dict[int, float] = field(default_factory=dict)
    default_width: float = 500
    two_byte: bool = False

    def codes(self, string: bytes) -> Sequence[int]:
        if not self.two_byte:
            return string
        whole = struct.unpack_from(f">{len(string) // 2}H", string)
        return (*whole, -1) if len(string) % 2 else whole


def load_font(source: Any) -> Font:
    """Read a font dictionary. A code whose text cannot be trusted gets none."""
    stream = entry(source, "/ToUnicode")
    layer = parse_to_unicode(stream.get_data()) if hasattr(stream, "get_data") else {}
    name = str(entry(source, "/BaseFont", ""))
    if entry(source, "/Subtype") == "/Type0":
        (descendant,) = elements(entry(source, "/DescendantFonts"))
        texts = _trusted(layer, name)
        if entry(source, "/Encoding") == "/Identity-H" and not _LEGACY_FONT.search(name):
            texts |= _glyph_texts(descendant)
        return Font(texts, _cid_widths(descendant), float(entry(descendant, "/DW", 1000)), two_byte=True)
    widths = map(float, elements(entry(source, "/Widths")))
    first = int(entry(source, "/FirstChar", 0))
    return Font(_trusted(_encoding(source) | layer, name), dict(enumerate(widths, first)))


def _trusted(layer: dict[int, str], font_name: str) -> dict[int, str]:
    """The part of the text layer that is right: digits, punctuation and Latin, but no Devanagari letter."""
    if _LEGACY_FONT.search(font_name):
        return {code: text for code, text in layer.items() if text.isspace()}
    pictures = bool(_PICTURE_FONT.search(font_name))
    trusted = {}
    for code, text in layer.items():
        if "\ue000" <= text[:1] <= "\uf8ff" or (pictures and text <= "\xff"):
            trusted[code] = _BULLETS.get(ord(text[0]) & 0xFF, UNKNOWN) if pictures and text else UNKNOWN
        elif text and (not is_devanagari(text) or re.fullmatch("[०-९।॥]", text)):
            trusted[code] = text
    return trusted


def _glyph_texts(descendant: Any) -> dict[int, str]:
    embedded = entry(entry(descendant, "/FontDescriptor"), "/FontFile2")
    if embedded is None:
        return {}
    try:
        spelt = spell_font(read_font_program(embedded.get_data()))
    except MemoryError:
        raise
    except Exception:  # fontTools raises anything on a damaged font; its glyphs then count as unknown
        return {}
    spelt = {glyph: text for glyph, text in spelt.items() if not "\ud800" <= text <= "\uf8ff"}
    mapping = entry(descendant, "/CIDToGIDMap")
    if not hasattr(mapping, "get_data"):
        return spelt
    data = mapping.get_data()
    glyphs = struct.unpack_from(f">{len(data) // 2}H", data)
    return {code: spelt[glyph] for code, glyph in enumerate(glyphs) if glyph in spelt}


def _encoding(source: Any) -> dict[int, str]:
    encoding = entry(source, "/Encoding")
    base = entry(encoding, "/BaseEncoding") if isinstance(encoding, dict) else encoding
    if codec := _ENCODINGS.get(str(base)):
        texts = {code: bytes([code]).decode(codec, "replace") for code in range(0x20, 0x100)}
    elif entry(source, "/Subtype") == "/Type1":
        texts = {code: toUnicode(name) for code, name in enumerate(StandardEncoding)}
    else:
        texts = {}
    code = 0
    for item in elements(entry(encoding, "/Differences")):
        if isinstance(item, int):
            code = int(item)
        else:
            texts[code] = toUnicode(str(item)[1:])
            code += 1
    return texts


def _cid_widths(descendant: Any) -> dict[int, float]:
    widths: dict[int, float] = {}
    items = iter(elements(entry(descendant, "/W")))
    for first, second in zip(items, items, strict=False):
        if isinstance(second, list):
            widths |= enumerate(map(float, elements(second)), int(first))
        else:
            widths |= dict.fromkeys(range(int(first), min(int(second), 0xFFFF) + 1), float(next(items, 0)))
    return widths
