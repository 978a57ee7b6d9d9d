"""Reads a first page from its picture, with PDFium to draw it and Tesseract to read it."""

import math
import os
import subprocess
from functools import cache
from itertools import groupby
from statistics import fmean

import pypdfium2

from gr_pipeline.extraction.results import Method, PageText

_DPI = 200
_MOST_PIXELS = 16_000_000
_LEAST_CONFIDENCE = 70  # Tesseract's own, from 0 to 100, averaged over the words
_LANGUAGES = ("mar", "eng")  # one at a time: together, they turn Marathi words into English ones


@cache
def ocr_languages() -> tuple[str, ...]:
    """The languages to try, or none unless Tesseract is installed with Marathi."""
    try:
        listed = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True, check=False)
    except OSError:
        return ()
    installed = listed.stdout.split()
    return tuple(each for each in _LANGUAGES if each in installed) if "mar" in installed else ()


def ocr_first_page(data: bytes, seconds: float) -> PageText:
    """The first page's text. It is unreadable if Tesseract is absent, fails, is unsure or is too slow."""
    languages = ocr_languages()
    try:
        image = _draw(data) if languages else b""
        for language in languages:
            text, confidence = _recognise(image, language, seconds / len(languages))
            if confidence >= _LEAST_CONFIDENCE:
                return PageText(Method.OCR, text)
    except (pypdfium2.PdfiumError, subprocess.SubprocessError, OSError, ValueError):
        pass
    return PageText(Method.UNREADABLE)


def _draw(data: bytes) -> bytes:
    """The first page as a grey PGM image."""
    with pypdfium2.PdfDocument(data) as document:
        page = document[0]
        scale = min(_DPI / 72, math.sqrt(_MOST_PIXELS / max(1, math.prod(page.get_size()))))
        bitmap = page.render(scale=scale, grayscale=True, draw_annots=False)
        pixels, width, stride = bytes(bitmap.buffer), bitmap.width, bitmap.stride
        rows = (pixels[start : start + width] for start in range(0, len(pixels), stride))
        return b"P5 %d %d 255\n" % (width, bitmap.height) + b"".join(rows)


def _recognise(image: bytes, language: str, seconds: float) -> tuple[str, float]:
    table = subprocess.run(
        ["tesseract", "stdin", "stdout", "-l", language, "--dpi", str(_DPI), "tsv"],
        input=image,
        capture_output=True,
        check=True,
        timeout=seconds,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    ).stdout.decode()
    # Columns 2 to 4 number the block, paragraph and line; 10 is the confidence and 11 the word.
    rows = [row.split("\t") for row in table.splitlines()[1:]]
    words = [row for row in rows if len(row) == 12 and row[11].strip()]
    lines = (" ".join(word[11] for word in line) for _, line in groupby(words, key=lambda word: word[2:5]))
    return "\n".join(lines), fmean(float(word[10]) for word in words) if words else 0
