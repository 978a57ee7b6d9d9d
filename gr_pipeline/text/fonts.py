"""Looks up pypdf's objects, and turns a PDF font into a map from a page's codes to text and widths."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from fontTools.agl import toUnicode
from fontTools.encodings.StandardEncoding import StandardEncoding
from pypdf.generic import NullObject

from gr_pipeline.text.results import UNKNOWN
from gr_pipeline.text.spelling import REPH, VIRAMA, is_devanagari, read_font_program, spell_font

_HEX = rb"<([0-9A-Fa-f\s]*)>"
_PAIR = re.compile(_HEX + rb"\s*" + _HEX)
_RANGE = re.compile(_HEX + rb"\s*" + _HEX + rb"\s*(?:" + _HEX + rb"|\[([^\]]*)\])")
_LAST_CODE = 0xFFFF
_PICTURE_FONT = re.compile(r"(?i)wingdings|webdings|dingbats|\bsymbol")
# Word's list bullets, by their codes in Symbol and Wingdings.
_BULLETS = {0x20: " ", 0x76: "❖", 0xA7: "▪", 0xB7: "•", 0xD8: "➢", 0xFC: "✓"}
_SYMBOL = "□"  # any other, which is no word and so nothing for OCR
_PRIVATE = re.compile("[\ue000-\uf8ff]|$")  # or empty
_DEVANAGARI_LETTER = re.compile("[\u0900-\u0963\u0970-\u097f]")
_FONT_FILES = ("/FontFile", "/FontFile2", "/FontFile3")
_ENCODINGS = {"/WinAnsiEncoding": "cp1252", "/MacRomanEncoding": "mac_roman"}
_FEWEST_CONSONANTS = 3  # to judge a text layer by
_NARROWEST_LETTER = 0.1  # of the widest
_NARROWEST_CONSONANT = 0.6  # of the average; ि and the reph are narrower


def entry(holder: Any, key: str, default: Any = None) -> Any:
    """The resolved value of `key`, or `default` if there is none or `holder` is no dictionary."""
    value = None
    if isinstance(holder, dict):
        value = holder.get(key)
    if value is not None:
        value = value.get_object()
    if value is None or isinstance(value, NullObject):
        return default
    return value


def elements(array: Any) -> list[Any]:
    """The resolved elements of an array, or none if it is something else."""
    if not isinstance(array, list):
        return []
    return [each.get_object() for each in array]


def parse_to_unicode(data: bytes) -> dict[int, str]:
    """The text for each character code. Entries that hold no usable text are left out."""
    targets: dict[int, bytes] = {}
    for kind, body in re.findall(rb"(?s)beginbf(char|range)(.*?)endbf", data):
        if kind == b"char":
            targets |= {int.from_bytes(_bytes(code)): _bytes(text) for code, text in _PAIR.findall(body)}
            continue
        for low, high, first, listed in _RANGE.findall(body):
            codes = range(int.from_bytes(_bytes(low)), min(int.from_bytes(_bytes(high)), _LAST_CODE) + 1)
            if listed:
                targets |= zip(codes, map(_bytes, re.findall(_HEX, listed)), strict=False)
            else:
                start = _bytes(first)
                last = int.from_bytes(start[-2:])
                for code, unit in zip(codes, range(last, _LAST_CODE + 1), strict=False):
                    targets[code] = start[:-2] + unit.to_bytes(2)
    texts = {code: text.rjust(2, b"\0").decode("utf-16-be", "replace") for code, text in targets.items()}
    return {code: text for code, text in texts.items() if min(text) >= " " or text.isspace()}


def _bytes(digits: bytes) -> bytes:
    text = "".join(digits.decode().split())
    return bytes.fromhex(text + "0" * (len(text) % 2))


@dataclass(frozen=True, eq=False)
class Font:
    """A font as a page uses it. Widths are in thousandths of the font size."""

    key: str = ""  # the same whenever the PDF is opened
    texts: dict[int, str] = field(default_factory=dict)
    widths: dict[int, float] = field(default_factory=dict)
    default_width: float = 500
    two_byte: bool = False
    missing: str = UNKNOWN  # the text of any other code
    is_embedded: bool = False  # or else another font is drawn in its place
    trusts_layer: bool = False  # for its Devanagari letters

    @property
    def draws_symbols(self) -> bool:
        return self.missing == _SYMBOL

    @cached_property
    def has_devanagari(self) -> bool:
        return any(map(_DEVANAGARI_LETTER.search, self.texts.values()))

    @property
    def letters_without_width(self) -> set[str]:
        letters = {code: text for code, text in self.texts.items() if text.isascii() and text.isalpha()}
        widths = {text: self.widths[code] for code, text in letters.items() if code in self.widths}
        widest = max(widths.values(), default=0)
        return {text for text, width in widths.items() if width < _NARROWEST_LETTER * widest}

    def codes(self, string: bytes) -> Sequence[int]:
        if not self.two_byte:
            return string
        codes = struct.unpack_from(f">{len(string) // 2}H", string)
        if len(string) % 2:
            return (*codes, -1)  # half a code, which is unknown
        return codes


def load_font(source: Any) -> Font:
    """Read a font dictionary. A code whose text cannot be trusted gets none."""
    stream = entry(source, "/ToUnicode")
    layer = {}
    if hasattr(stream, "get_data"):
        layer = parse_to_unicode(stream.get_data())
    name = str(entry(source, "/BaseFont", ""))
    key = f"{name} {getattr(getattr(source, 'indirect_reference', None), 'idnum', '')}"
    two_byte, spelt = entry(source, "/Subtype") == "/Type0", {}
    if two_byte:
        (descendant,) = elements(entry(source, "/DescendantFonts"))
        widths, default_width = _cid_widths(descendant), float(entry(descendant, "/DW", 1000))
        if entry(source, "/Encoding") == "/Identity-H":
            spelt = _glyph_texts(descendant)
    else:
        listed = map(float, elements(entry(source, "/Widths")))
        widths, default_width = dict(enumerate(listed, int(entry(source, "/FirstChar", 0)))), 500
        layer = _encoding(source) | layer
        descendant = source
    unit = elements(entry(source, "/FontMatrix"))  # only a font that draws its own glyphs has one
    if unit:
        widths = {code: width * abs(float(unit[0])) * 1000 for code, width in widths.items()}
    descriptor = entry(descendant, "/FontDescriptor")
    is_embedded = bool(unit) or any(entry(descriptor, it) is not None for it in _FONT_FILES)
    if _PICTURE_FONT.search(name):
        return Font(key, _symbols(layer), widths, default_width, two_byte, missing=_SYMBOL)
    letters = {code: text for code, text in layer.items() if _DEVANAGARI_LETTER.search(text)}
    texts = {code: text for code, text in layer.items() if code not in letters and not _PRIVATE.match(text)}
    letter_widths = {code: widths.get(code, default_width) for code in letters}
    trusts_layer = _is_layer_trustworthy(letters, spelt, letter_widths)
    if trusts_layer:
        texts |= letters
        texts |= {code: REPH for code, text in letters.items() if text == f"र{VIRAMA}"}
    texts |= spelt
    texts |= {code: "" for code, text in texts.items() if text == "\xad" and widths.get(code) == 0}
    return Font(
        key, texts, widths, default_width, two_byte, is_embedded=is_embedded, trusts_layer=trusts_layer
    )


def _is_layer_trustworthy(letters: dict[int, str], spelt: dict[int, str], widths: dict[int, float]) -> bool:
    """Whether the text layer's Devanagari can stand in for that of a font which tells us none.

    Word's is wrong. It gives ि and the reph the letters of their neighbours, so that a consonant has two
    glyphs, or a very narrow one.
    """
    consonants = {code: text for code, text in letters.items() if re.fullmatch("[क-ह]", text)}
    if len(consonants) < _FEWEST_CONSONANTS or any(map(is_devanagari, spelt.values())):
        return False
    if len(set(consonants.values())) < len(consonants):
        return False
    sizes = [widths[code] for code in consonants]
    return min(sizes) > _NARROWEST_CONSONANT * fmean(sizes)


def _symbols(layer: dict[int, str]) -> dict[int, str]:
    symbols = {}
    for code, text in layer.items():
        if text.isspace():
            symbols[code] = " "
        elif text and (text <= "\xff" or _PRIVATE.match(text)):
            symbols[code] = _BULLETS.get(ord(text[0]) & 0xFF, _SYMBOL)
        elif text:
            symbols[code] = text
    return symbols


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
    codec = _ENCODINGS.get(str(entry(encoding, "/BaseEncoding", encoding)))  # a dictionary, or only a name
    if codec:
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
