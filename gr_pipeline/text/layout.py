"""Joins a page's runs of text into lines, and puts the lines in reading order."""

import math
from dataclasses import dataclass

from gr_pipeline.text.content import Run
from gr_pipeline.text.devanagari import logical_order

# Distances in font sizes.
_NEW_LINE = 0.6
_WORD_GAP = 0.2
_STEP_BACK = 1.0
_NEW_BLOCK = 4.0
_CLEARLY_BELOW = 1.0


@dataclass
class _Phrase:
    """Runs that were drawn one behind another with no gap."""

    start: float
    end: float
    text: str


@dataclass
class _Line:
    """Phrases on one baseline. Word draws some brackets out of turn, so they are read by position."""

    first: Run
    phrases: list[_Phrase]

    @property
    def text(self) -> str:
        text, end = "", -math.inf
        for phrase in sorted(self.phrases, key=lambda phrase: phrase.start):
            text += " " * (phrase.start - end > _WORD_GAP * self.first.size) + phrase.text
            end = phrase.end
        return text

    def add(self, run: Run) -> None:
        last = self.phrases[-1] if self.phrases else None
        if last and last.start - _STEP_BACK * run.size <= run.start <= last.end + _WORD_GAP * run.size:
            last.text += run.text
            last.end = max(last.end, run.end)
        else:
            self.phrases.append(_Phrase(run.start, run.end, run.text))


def page_text(runs: list[Run]) -> str:
    texts = (" ".join(logical_order(line.text).split()) for line in _reading_order(_lines(runs)))
    return "\n".join(text for text in texts if text)


def _lines(runs: list[Run]) -> list[_Line]:
    lines: list[_Line] = []
    for run in runs:
        if not (lines and _level(lines[-1].first, run)):
            lines.append(_Line(run, []))
        lines[-1].add(run)
    return [line for line in lines if line.text.strip()]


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
