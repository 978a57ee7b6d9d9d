"""Reads a first page from its picture, with PDFium to draw it and Tesseract to read it."""

import math
import os
import subprocess
import time
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import attrgetter
from statistics import fmean

import pypdfium2

from gr_pipeline.text.results import UNKNOWN, Method, PageText

_DPI = 200
_MOST_PIXELS = 16_000_000
_LEAST_CONFIDENCE = 70  # Tesseract's own, from 0 to 100, averaged over the words
_LEAST_OF_A_LINE = 30
_LONGEST_SMUDGE = 12  # characters; a doubtful line that is no longer is the emblem, a seal or a signature
_LANGUAGES = ("mar", "eng")  # one at a time: together, they turn Marathi words into English ones
# Each is a language and a turn in degrees, for a sheet that went into the scanner the wrong way.
_TRIES = (("mar", 0), ("eng", 0), ("mar", 270), ("mar", 90), ("mar", 180))


@cache
def ocr_languages() -> tuple[str, ...]:
    """The languages to try, or none unless Tesseract is installed with Marathi."""
    try:
        listed = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True, check=False)
    except OSError:
        return ()
    installed = listed.stdout.split()
    return tuple(each for each in _LANGUAGES if each in installed) if "mar" in installed else ()


@dataclass(frozen=True)
class Word:
    """A word as Tesseract reports it. Its box is in pixels."""

    text: str
    confidence: float
    block: str
    line: tuple[str, ...]
    top: int
    width: int
    height: int


def ocr_first_page(data: bytes, seconds: float) -> PageText:
    """The first page's text. It is unreadable if Tesseract is absent, fails, is unsure or is too slow."""
    deadline = time.monotonic() + seconds
    try:
        for language, turn in _TRIES:
            if language in ocr_languages():
                table = _recognise(_draw(data, turn), language, deadline - time.monotonic())
                if text := text_of(table):
                    return PageText(Method.OCR, text)
    except (pypdfium2.PdfiumError, subprocess.SubprocessError, OSError, ValueError):
        pass
    return PageText(Method.UNREADABLE)


def text_of(table: str) -> str:
    """The text in Tesseract's table of words, or "" if it is unsure or the page lies on its side."""
    rows = (row.split("\t") for row in table.splitlines()[1:])
    words = [
        Word(row[11], float(row[10]), row[2], tuple(row[3:5]), int(row[7]), int(row[8]), int(row[9]))
        for row in rows
        if len(row) == 12 and row[11].strip()
    ]
    is_level = sum(word.width for word in words) > sum(word.height for word in words)
    if not is_level or _confidence(words) < _LEAST_CONFIDENCE:
        return ""
    # Tesseract takes a heading in the margin for a column, and would put it before the subject.
    blocks = [list(block) for _, block in groupby(words, key=attrgetter("block"))]
    blocks.sort(key=lambda block: block[0].top)
    lines = (_line(list(line)) for block in blocks for _, line in groupby(block, key=attrgetter("line")))
    return "\n".join(filter(None, lines))


def _line(words: list[Word]) -> str:
    text = " ".join(word.text for word in words)
    if _confidence(words) >= _LEAST_OF_A_LINE:
        return text
    return UNKNOWN if len(text) > _LONGEST_SMUDGE else ""


def _confidence(words: list[Word]) -> float:
    return fmean(word.confidence for word in words)


def _draw(data: bytes, turn: int) -> bytes:
    """The first page as a grey PGM image."""
    with pypdfium2.PdfDocument(data) as document:
        page = document[0]
        scale = min(_DPI / 72, math.sqrt(_MOST_PIXELS / max(1, math.prod(page.get_size()))))
        bitmap = page.render(scale=scale, rotation=turn, grayscale=True, draw_annots=False)
        pixels, width, stride = bytes(bitmap.buffer), bitmap.width, bitmap.stride
        rows = (pixels[start : start + width] for start in range(0, len(pixels), stride))
        return b"P5 %d %d 255\n" % (width, bitmap.height) + b"".join(rows)


def _recognise(image: bytes, language: str, seconds: float) -> str:
    return subprocess.run(
        ["tesseract", "stdin", "stdout", "-l", language, "--dpi", str(_DPI), "tsv"],
        input=image,
        capture_output=True,
        check=True,
        timeout=seconds,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    ).stdout.decode()
