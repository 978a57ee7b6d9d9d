"""Works out the characters that each glyph of a Devanagari font stands for."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise

from gr_pipeline.text.devanagari import REPH, VIRAMA
from gr_pipeline.text.font_program import FontProgram, Substitution

TABLES_FILE = "glyph_tables.json"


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
