"""Joins a page's runs of text into words and lines, and puts the lines in reading order."""

import math
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from gr_pipeline.text.content import Run
from gr_pipeline.text.devanagari import is_in_drawn_order, logical_order, with_plain_reph

# Distances in font sizes.
_NEW_LINE = 0.6
_WORD_GAP = 0.2
_STEP_BACK = 1.0
_NEW_BLOCK = 4.0
_CLEARLY_BELOW = 1.0


class Word(NamedTuple):
    """What stands between two spaces, and the runs that drew it."""

    text: str
    runs: tuple[Run, ...]

    @property
    def first(self) -> Run:
        return self.runs[0]

    @property
    def start(self) -> float:
        return min(run.start for run in self.runs)

    @property
    def end(self) -> float:
        return max(run.end for run in self.runs)

    @property
    def size(self) -> float:
        return max(run.size for run in self.runs)


@dataclass
class _Phrase:
    """Runs that were drawn one behind another with no gap."""

    start: float
    end: float
    runs: list[Run]


@dataclass
class _Line:
    """Phrases on one baseline. Word draws some brackets out of turn, so they are read by position."""

    first: Run
    phrases: list[_Phrase]

    def words(self) -> list[Word]:
        """With their letters in the order of drawing."""
        runs, end = [], -math.inf
        for phrase in sorted(self.phrases, key=lambda phrase: phrase.start):
            if phrase.start - end > _WORD_GAP * self.first.size:
                runs.append(self.first._replace(text=" "))
            runs += phrase.runs
            end = phrase.end
        groups = (tuple(group) for kind, group in groupby(runs, _kind) if kind != "space")
        return [Word("".join(run.text for run in group), group) for group in groups]

    def add(self, run: Run) -> None:
        last = self.phrases[-1] if self.phrases else None
        if last and last.start - _STEP_BACK * run.size <= run.start <= last.end + _WORD_GAP * run.size:
            last.runs.append(run)
            last.end = max(last.end, run.end)
        else:
            self.phrases.append(_Phrase(run.start, run.end, [run]))


def lines_of(runs: list[Run]) -> list[list[Word]]:
    lines = [line.words() for line in _reading_order(_lines(runs))]
    # A text layer may give its letters in the order of Unicode, or in that of its glyphs.
    of_layer = (word.text for line in lines for word in line if word.first.font.trusts_layer)
    layer_is_drawn = is_in_drawn_order(" ".join(of_layer))
    for line in lines:
        for place, word in enumerate(line):
            if word.first.font.trusts_layer and not layer_is_drawn:
                line[place] = word._replace(text=with_plain_reph(word.text))
            elif not word.text.isascii():
                line[place] = word._replace(text=logical_order(word.text))
    return lines


def _kind(run: Run) -> str:
    """A bullet is no part of the word behind it."""
    if run.text == " ":
        return "space"
    return "symbol" if run.font.draws_symbols else "letters"


def _lines(runs: list[Run]) -> list[_Line]:
    lines: list[_Line] = []
    for run in runs:
        if not (lines and _level(lines[-1].first, run)):
            lines.append(_Line(run, []))
        lines[-1].add(run)
    return [line for line in lines if any(run.text != " " for it in line.phrases for run in it.runs)]


def _level(first: Run, second: Run) -> bool:
    apart = abs(first.baseline - second.baseline)
    return first.degrees == second.degrees and apart <= _NEW_LINE * max(first.size, second.size)


def _reading_order(lines: list[_Line]) -> list[_Line]:
    """Keep the drawing order, which keeps table cells whole, but move a block ahead of any wholly below it.

    Word draws the footer first and text boxes last, and a subject is often in a text box.
    """
    blocks: list[list[_Line]] = []
    for line in lines:
        if blocks and 0 <= _drop(blocks[-1][-1], line) <= _NEW_BLOCK:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    ordered: list[list[_Line]] = []
    for block in blocks:
        place = len(ordered)
        while place and _drop(block[-1], ordered[place - 1][0]) > _CLEARLY_BELOW:
            place -= 1
        ordered.insert(place, block)
    return [line for block in ordered for line in block]


def _drop(upper: _Line, lower: _Line) -> float:
    """How far `lower` lies below `upper`, in font sizes. Lines of different directions are level."""
    if upper.first.degrees != lower.first.degrees:
        return 0
    return (upper.first.baseline - lower.first.baseline) / (max(upper.first.size, lower.first.size) or 1)
