"""Reads a GR's subject, number, citations and codes from the text of its pages."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from itertools import takewhile
from typing import Any

from gr_pipeline.sources.maharashtra.citations import (
    BODY_HEADING,
    LIST_HEADING,
    Citation,
    page_lines,
    read_citations,
)
from gr_pipeline.sources.maharashtra.gr_numbers import find_number
from gr_pipeline.sources.maharashtra.written_dates import find_dates

_GOVERNMENT = r"(?:महारा[षश]\S* ?[शझ]ा[सश]न|government of maharashtra)"
_GOVERNMENT_LINE = re.compile(rf"\W*{_GOVERNMENT}(?:\W*|[ ,]+[^/\d]{{0,60}}(?:विभाग|department)\W*)", re.I)
_GOVERNMENT_AT_END = re.compile(rf"{_GOVERNMENT}\W*$", re.IGNORECASE)
_DEPARTMENT_LINE = re.compile(r"[^/\d]{2,60}(?:विभाग|department)\W*", re.IGNORECASE)
_SUBJECT_LABEL = re.compile(r"^(?:विषय|sub(?:ject)?) ?[:ः=–—\ufffd-]+ ?", re.IGNORECASE)
_GREETING = re.compile(r"महोदय|(?:dear )?(?:sir|madam)\b", re.IGNORECASE)
_CORRIGENDUM = r"(?:श[ुू][दधघ्]+[िी]? ?पत्रक?(?![\u0900-\u0963])|corrigendum)"
_CORRIGENDUM_LINE = re.compile(rf"\W*(?:(?:शासन|government) ?)?{_CORRIGENDUM}\W*", re.IGNORECASE)
_CORRIGENDUM_KIND = re.compile(rf"[^/]*{_CORRIGENDUM}", re.IGNORECASE)
_CODE = re.compile(r"(?<!\d)(?:[1१][9९]|[2२][0०])\d{15,20}(?!\d)")
_MOST_SUBJECT_LINES = 20
_MOST_LABELLED_LINES = 5
_MOST_HEADING_LINES = 7
_MOST_LINES_TO_A_LABEL = 40  # a letter lists its addressees first
_MOST_WORDS_OF_A_MOTTO = 3
_LISTING_ERROR = timedelta(days=366)  # by which the portal may have misdated a GR
_UNREAD = "\ufffd"


@dataclass(frozen=True)
class GrFacts:
    """What a GR says about itself. `codes` are the GR codes in its text, usually just its own."""

    subject: str | None
    number: str | None
    cites: tuple[Citation, ...]
    codes: tuple[str, ...]
    corrigendum: bool = False

    def names_only_other_codes(self, own_code: str) -> bool:
        """Whether the text gives another GR's code and not its own, as the wrong PDF would."""
        return bool(self.codes) and own_code not in self.codes

    def row_fields(self) -> dict[str, Any]:
        """The fields of a facts row that come from the text."""
        fields = {"subject": self.subject, "number": self.number, "cites": list(map(asdict, self.cites))}
        if self.corrigendum:
            return fields | {"corrigendum": True}
        return fields


def read_facts(pages: Sequence[str], day: date | None = None) -> GrFacts:
    """Read the facts from each page's text, which is "" for an unread page. `day` is the listed date.

    A first page holds, in order: the subject; महाराष्ट्र शासन; the department; the kind of document and its
    number; the address; the date; and the list of earlier orders. A letter has its subject further down.
    """
    lines = page_lines(pages[0]) if pages else []
    above, heading = _split_at_heading(lines)
    number = _number(heading)
    if number and _UNREAD in number:
        number = None
    cites = read_citations(pages, number, _latest_to_cite(day, heading))
    return GrFacts(
        _subject(above, heading), number, cites, find_codes(pages), _is_corrigendum(lines, heading)
    )


def _subject(above: list[str], heading: list[str]) -> str | None:
    """None if any of it is unread, so that the title stands in for it."""
    subject = " ".join(above)
    if len(subject.split()) <= _MOST_WORDS_OF_A_MOTTO:
        subject = " ".join(_labelled_subject(heading)) or subject
    subject = _SUBJECT_LABEL.sub("", subject.strip())
    has_words = re.search(r"[a-zA-Z\u0904-\u0939]", subject)
    if has_words and _UNREAD not in subject:
        return subject
    return None


def _latest_to_cite(listed: date | None, heading: list[str]) -> date:
    written = (found.day for line in heading[:_MOST_HEADING_LINES] for found in find_dates(line))
    day = listed or next(written, date.max)
    return min(day, date.max - _LISTING_ERROR) + _LISTING_ERROR


def _is_corrigendum(lines: list[str], heading: list[str]) -> bool:
    """Whether that is the kind of document before its number, or the word stands alone as a heading."""
    for line in heading[:_MOST_HEADING_LINES]:
        if LIST_HEADING.match(line) or _SUBJECT_LABEL.match(line):
            break
        if _CORRIGENDUM_KIND.match(line):
            return True
        if _number([line]):
            break
    return any(map(_CORRIGENDUM_LINE.fullmatch, lines))


def find_codes(pages: Sequence[str]) -> tuple[str, ...]:
    """The runs of 17 to 22 digits that start with a year, in ASCII digits and in order, once each."""
    codes = ("".join(str(int(digit)) for digit in code) for page in pages for code in _CODE.findall(page))
    return tuple(dict.fromkeys(codes))


def _split_at_heading(lines: list[str]) -> tuple[list[str], list[str]]:
    """The subject's lines and the heading's. With no line to part them, there is no subject."""
    top = _before_body(lines)
    candidates = list(enumerate(top[:_MOST_SUBJECT_LINES]))
    for place, line in candidates:
        if _GOVERNMENT_LINE.fullmatch(line):
            return top[:place], top[place + 1 :]
    for place, line in candidates:
        government = _GOVERNMENT_AT_END.search(line)
        if government:
            return [*top[:place], line[: government.start()]], top[place + 1 :]
    for place, line in candidates:
        if _DEPARTMENT_LINE.fullmatch(line) and _number(top[place + 1 : place + 2]):
            return top[:place], top[place + 1 :]
    return [], top


def _before_body(lines: list[str]) -> list[str]:
    """The lines before the list or the body. A subject may start like either, so the heading comes first."""
    government = (n for n, line in enumerate(lines[:_MOST_SUBJECT_LINES]) if _GOVERNMENT_AT_END.search(line))
    for place in range(next(government, 0) + 3, len(lines)):
        if LIST_HEADING.match(lines[place]) or BODY_HEADING.match(lines[place]):
            return lines[:place]
    return lines


def _labelled_subject(heading: list[str]) -> list[str]:
    """The lines from विषय to the list or the greeting, or if that is far off, to the end of a sentence."""
    for place, line in enumerate(heading[:_MOST_LINES_TO_A_LABEL]):
        label = _SUBJECT_LABEL.match(line)
        if not label and place < _MOST_HEADING_LINES:
            label = re.match("विषय ", line)
        if label:
            following = takewhile(lambda it: not _GREETING.match(it), heading[place + 1 :])
            lines = [line[label.end() :], *following]
            if len(lines) <= _MOST_LABELLED_LINES:
                return lines
            ends = (count for count, each in enumerate(lines[:_MOST_LABELLED_LINES], 1) if each.endswith("."))
            return lines[: next(ends, 1)]
    return []


def _number(heading: list[str]) -> str | None:
    """The first number with a slash in it. One that ends a line with a slash goes on in the next."""
    lines = heading[:_MOST_HEADING_LINES]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if LIST_HEADING.match(line):
            break
        if line.endswith("/"):
            line = f"{line} {following}"
        number = find_number(line)
        if number and "/" in number:
            return number
    return None
