"""Derives `gr_pipeline/text/glyph_tables.json` from the fonts embedded in real GRs.

    python -m benchmarks.glyph_tables ../shared/data/pdfs

Word cuts each font's `cmap` down to the letters used, and newer versions drop `GSUB`. Pooling the
copies of one font version fills the holes. Only fonts are read: no reference text, no held-out file.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pypdf import PdfReader

from benchmarks.extraction_samples import pdf_samples
from gr_pipeline.text import spelling
from gr_pipeline.text.fonts import elements, entry
from gr_pipeline.text.spelling import FontProgram, Substitution, read_font_program

TABLES = Path(spelling.__file__).with_name(spelling.TABLES_FILE)
# Versions of one design number their glyphs alike. This many shared letters or rules show that.
ENOUGH_SHARED = 20


def embedded_fonts(path: Path) -> Iterator[tuple[str, FontProgram]]:
    seen = set()
    for page in PdfReader(path).pages:
        fonts = entry(entry(page, "/Resources"), "/Font", {})
        for key in fonts:
            for font in elements(entry(fonts[key], "/DescendantFonts")) or [fonts[key]]:
                file = entry(entry(font, "/FontDescriptor"), "/FontFile2")
                if file is not None and id(file) not in seen:
                    seen.add(id(file))
                    yield (
                        str(font["/BaseFont"]).split("+")[-1].lstrip("/"),
                        read_font_program(file.get_data()),
                    )


def derive(paths: list[Path]) -> dict[str, dict[str, object]]:
    names: dict[str, set[str]] = defaultdict(set)
    letters: dict[str, dict[int, str]] = defaultdict(dict)
    rules: dict[str, tuple[Substitution, ...]] = defaultdict(tuple)
    for path in paths:
        for name, font in embedded_fonts(path):
            names[font.version].add(name)
            rules[font.version] = rules[font.version] or font.substitutions()
            for glyph, text in font.letters.items():
                if spelling.is_devanagari(text) and letters[font.version].setdefault(glyph, text) != text:
                    raise ValueError(f"{path.name} disagrees with another file on glyph {glyph} of {name}")
    tables: dict[str, dict[str, object]] = {}
    for version in sorted(names):
        pooled = dict(letters[version])
        for other in sorted(names):
            if _same_design(letters[version], rules[version], letters[other], rules[other]):
                pooled = letters[other] | pooled
        if pooled:
            spelt = spelling.spell_glyphs(pooled, rules[version])
            tables[version] = {"names": sorted(names[version]), "glyphs": _runs(spelt)}
    return tables


def _same_design(
    letters: dict[int, str],
    rules: tuple[Substitution, ...],
    other_letters: dict[int, str],
    other_rules: tuple[Substitution, ...],
) -> bool:
    shared = letters.keys() & other_letters.keys()
    if any(letters[glyph] != other_letters[glyph] for glyph in shared):
        return False
    halves = {rule for rule in set(rules) & set(other_rules) if "half" in rule.features}
    return max(len(shared), len(halves)) >= ENOUGH_SHARED


def _runs(spelt: dict[int, str]) -> dict[str, str]:
    """Spellings of consecutive glyphs, joined by spaces under the id of the first."""
    runs: dict[int, list[str]] = {}
    first = 0
    for glyph in sorted(spelt):
        if glyph - 1 not in spelt or glyph % 20 == 0:
            first = glyph
        runs.setdefault(first, []).append(spelt[glyph])
    return {str(first): " ".join(run) for first, run in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Derive the glyph tables from real GRs.")
    parser.add_argument("folder", type=Path, help="the PDFs, with their index.jsonl")
    samples = pdf_samples(parser.parse_args().folder)
    tables = derive([sample.path for sample in samples if not sample.held_out])
    TABLES.write_text(json.dumps(tables, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
    print(f"Wrote {len(tables)} tables to {TABLES.name}")


if __name__ == "__main__":
    main()
