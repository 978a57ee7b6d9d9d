"""The real samples for text extraction, split into a training part and a held-out third.

The split depends only on file names, codes and fonts. Glyph tables and rules come from the training
part alone, so that the held-out third shows how they do on GRs they have never met.
"""

import gzip
import hashlib
import json
import re
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from pathlib import Path


@dataclass(frozen=True)
class PdfSample:
    """A real PDF, with the number and main font that its index gives."""

    path: Path
    font: str
    number: str
    held_out: bool

    def reference_pages(self) -> list[str]:
        """The reference text's pages, or none if the PDF has no reference."""
        path = self.path.with_name(f"{self.path.name}.mr.txt")
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        return re.split(r"(?m)^# Page \d+\n?", text)[1:]


@dataclass(frozen=True)
class TextSample:
    """The reference text of a GR's first two pages, with its listing."""

    code: str
    gr_date: date
    title: str
    number: str
    pages: list[str]
    held_out: bool


def _hash(name: str) -> int:
    return int(hashlib.sha256(name.encode()).hexdigest(), 16)


def pdf_samples(folder: Path) -> list[PdfSample]:
    """Each font's files are sorted by the hash of their names; the 2nd, 5th, 8th... are held out."""
    rows = [json.loads(line) for line in (folder / "index.jsonl").read_bytes().splitlines()]
    rows.sort(key=lambda row: (row["main_font"], _hash(row["file"])))
    return [
        PdfSample(folder / row["file"], font, row["order_number"] or "", held_out=place % 3 == 1)
        for font, group in groupby(rows, key=lambda row: row["main_font"])
        for place, row in enumerate(group)
    ]


def text_samples(folder: Path) -> list[TextSample]:
    """A GR is held out if the hash of its code divides by three, or if its PDF is held out."""
    held_out_pdfs = {sample.path.stem for sample in pdf_samples(folder) if sample.held_out}
    with gzip.open(folder / "first-pages.jsonl.gz") as file:
        rows = [json.loads(line) for line in file]
    return [
        TextSample(
            row["code"],
            date(*map(int, reversed(row["gr_date"].split("-")))),
            row["title"],
            row["order_number"] or "",
            row["pages"],
            held_out=_hash(row["code"]) % 3 == 0 or row["code"] in held_out_pdfs,
        )
        for row in rows
    ]
