"""Runs Tesseract on a picture, and judges the words that it finds."""

import os
import re
import subprocess
import time
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from statistics import fmean

from gr_pipeline.text.results import UNKNOWN
from gr_pipeline.text.spelling import ODD_CHARACTERS

DPI = 200
# Tesseract's own confidence, from 0 to 100, averaged over the words.
SURE = 70
_LEAST_OF_A_PAGE = 50
_LEAST_OF_A_DOUBTFUL_LINE = 80
_LEAST_OF_A_LINE = 30
_LEAST_OF_A_WORD = 40
_LONGEST_SMUDGE = 12  # characters; a doubtful line that is no longer is the emblem, a seal or a signature
_MARATHI = re.compile("[\u0900-\u0963]{3}")
_MISREAD = re.compile(f"[{ODD_CHARACTERS}§£©®«{{}}$^~`]")  # no GR has these; § is a 5, and } a rule
_LANGUAGES = ("mar", "eng")  # one at a time: together, they turn Marathi words into English ones
WHOLE_PAGE, ONE_COLUMN = "3", "6"  # Tesseract's ways to find the lines


class NoOcr(Exception):
    """Tesseract is absent, has failed or has run out of time, which says nothing about the page."""


def ocr_languages() -> tuple[str, ...]:
    """The languages to try, or none unless Tesseract is installed with Marathi."""
    try:
        listed = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True, check=False)
    except OSError:
        return ()
    installed = listed.stdout.split()
    if "mar" not in installed:
        return ()
    return tuple(each for each in _LANGUAGES if each in installed)


@dataclass(frozen=True)
class FoundWord:
    """A word as Tesseract reports it. Its box is in pixels."""

    text: str
    confidence: float
    block: str
    line: tuple[str, ...]
    left: int
    top: int
    width: int
    height: int

    @property
    def marked(self) -> str:
        """Its text, unless it is doubtful and unlike Marathi, as when Latin letters are taken for figures.

        Tesseract doubts many a Marathi word that it has read rightly.
        """
        is_doubtful = self.confidence < _LEAST_OF_A_WORD and _MARATHI.search(self.text) is None
        if is_doubtful or _MISREAD.search(self.text):
            return UNKNOWN
        return self.text


class Tesseract:
    """Reads pictures for `seconds` in all. Raises `NoOcr`."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self.languages = ocr_languages()
        if not self.languages:
            raise NoOcr("Tesseract is not installed with Marathi")

    def read(self, image: bytes, language: str, layout: str) -> list[FoundWord]:
        try:
            answer = subprocess.run(
                ["tesseract", "stdin", "stdout", "-l", language, "--dpi", str(DPI), "--psm", layout, "tsv"],
                input=image,
                capture_output=True,
                check=True,
                timeout=self._deadline - time.monotonic(),
                env=os.environ | {"OMP_THREAD_LIMIT": "1"},
            )
            return words_of(answer.stdout.decode())
        except (subprocess.SubprocessError, OSError, ValueError) as error:
            raise NoOcr(type(error).__name__) from None


def words_of(table: str) -> list[FoundWord]:
    rows = (row.split("\t") for row in table.splitlines()[1:])
    return [
        FoundWord(row[11].strip(), float(row[10]), row[2], tuple(row[3:5]), *map(int, row[6:10]))
        for row in rows
        if len(row) == 12 and row[11].strip()
    ]


def confidence(words: list[FoundWord]) -> float:
    return fmean(word.confidence for word in words) if words else 0


def is_level(words: list[FoundWord]) -> bool:
    return sum(word.width for word in words) > sum(word.height for word in words)


def sure_lines(words: list[FoundWord]) -> list[tuple[int, str]]:
    """A page's lines, each with the top of its block. Of a doubtful page, only the sure lines are read."""
    if not is_level(words) or confidence(words) < _LEAST_OF_A_PAGE:
        return []
    least = _LEAST_OF_A_LINE if confidence(words) >= SURE else _LEAST_OF_A_DOUBTFUL_LINE
    # Tesseract takes a heading in the margin for a column, and would put it before the subject.
    blocks = [list(block) for _, block in groupby(words, key=attrgetter("block"))]
    blocks.sort(key=lambda block: block[0].top)
    lines = (
        (block[0].top, _line(list(line), least))
        for block in blocks
        for _, line in groupby(block, key=attrgetter("line"))
    )
    return [(top, text) for top, text in lines if text]


def _line(words: list[FoundWord], least: float) -> str:
    if confidence(words) >= least:
        return " ".join(word.marked for word in words)
    if len(" ".join(word.text for word in words)) > _LONGEST_SMUDGE:
        return UNKNOWN
    return ""
