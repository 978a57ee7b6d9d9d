"""Reads the list of earlier orders that a GR rests on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from gr_pipeline.sources.maharashtra.gr_numbers import find_number
from gr_pipeline.sources.maharashtra.written_dates import WrittenDate, find_dates
from gr_pipeline.values import one_script

LIST_HEADING = re.compile(
    r"\W*(?:[वब]ाचा(?:वे)?|संदर्?भ|पहा(?:वे)?|read|ref(?:erences?)?)(?![a-z\u0904-\u0963])"
    r"(?! ?(?:अ\.)?क्र\S* ?\(?\d+\)? ?[^\d\s/).-])"  # as in संदर्भ क्र.८ येथील, which is prose
    r"(?: ?क्र(?:मांक|\.)? ?(?=[:-]))?[\s.:;ः,–—_=-]*",
    re.IGNORECASE,
)
BODY_HEADING = re.compile(
    r"\W*(?:प्र ?स्ता[वब]ना|प्रास्ताविक|पार्श्वभ[ुू]मी|preamble|introduction|background"
    r"|(?:शासन|कार्यालयीन|government|office)? ?(?:प[ुू]रक ?|शु[दध्]+[िी] ?)?"
    r"(?:निर्णय|परिपत्रक|आदेश|पत्रक?|ज्ञापन|अधिसूचना|resolution|circular|order|corrigendum)"
    r" ?(?:[:;ः–—-]+(?! ?(?:क्र|no\b|\S+ ?\S*/))|\W*$))",
    re.IGNORECASE,
)
_PAGE_FOOTER = re.compile(r"पृ\S* ?\d+ ?पैकी ?\d+|page \d+ of \d+", re.IGNORECASE)
_ITEM_MARK = re.compile(r"(?<![^\s.])(?:\(? ?(\d\d?) ?\)\.?|(\d\d?) ?\.(?! ?\d))")
_FIRST_ITEM = re.compile(r"\D{0,12}?(?=\(?[1१] ?[.)])")
_SAME_NUMBER = re.compile(r"सम ?क्र|सम ?संख्य|even (?:number|no)", re.IGNORECASE)
_AND = re.compile(r"[ ,.]*(?:व|आणि|and|&)?[ ,]*")
_MOST_LINES_AN_ITEM = 4
_FURTHEST_HEADING = 40  # lines from the top


@dataclass(frozen=True)
class Citation:
    """One entry of the list: its text as written, and the number and ISO date in it."""

    text: str
    number: str | None
    date: str | None


def read_citations(
    pages: Sequence[str], own_number: str | None = None, latest: date = date.max
) -> tuple[Citation, ...]:
    """The entries under वाचा, संदर्भ or पहा.

    One that says समक्रमांक (the same number) gets `own_number`. One with a series of dates names
    several orders, and gives a citation for each. A date after `latest` was misread, and is dropped.
    """
    citations = []
    for text in _items(_list_lines(pages)):
        number = find_number(text)
        if _SAME_NUMBER.search(text) and "/" not in _undated(text):
            number = own_number
        days: list[str | None] = [it.day.isoformat() for it in _dates_of(number, text) if it.day <= latest]
        citations += [Citation(text, number, day) for day in days or [None]]
    return tuple(dict.fromkeys(citations))


def _dates_of(number: str | None, text: str) -> list[WrittenDate]:
    """The first date behind the number, or failing that before it, and the dates in series with it."""
    dates = list(find_dates(text))
    dates = [found for found in dates if found.start >= text.find(number or "")] or dates
    series = dates[:1]
    for found in dates[1:]:
        if number and _AND.fullmatch(text[series[-1].end : found.start]):
            series.append(found)
    return series


def _undated(text: str) -> str:
    for found in reversed(list(find_dates(text))):
        text = text[: found.start] + text[found.end :]
    return text


def _list_lines(pages: Sequence[str]) -> list[str]:
    """The lines from the list's heading to the body's. The list may run on to the second page."""
    first_page, second_page, *_ = *pages, "", ""
    lines = _from_heading(page_lines(first_page))
    if not lines:
        return []
    second = page_lines(second_page)
    if second and not _ITEM_MARK.match(second[0]) and "/" in second[0] and not any(find_dates(second[0])):
        del second[0]  # the running header, which repeats the GR's own number
    lines += second
    end = next((place for place, line in enumerate(lines) if BODY_HEADING.match(line)), None)
    return [line for line in lines[:end] if line]


def _from_heading(lines: list[str]) -> list[str]:
    top = lines[:_FURTHEST_HEADING]
    for place, line in enumerate(top):
        heading = LIST_HEADING.match(line)
        if heading:
            return [line[heading.end() :], *lines[place + 1 :]]
    # OCR often garbles the heading. The list then shows by a first item, with a number, under the date.
    for place, (above, line) in enumerate(pairwise(top), 1):
        first = _FIRST_ITEM.match(line)
        if first and _is_entry(line) and _ends_with_date(above):
            return [line[first.end() :], *lines[place + 1 :]]
    return []


def page_lines(page: str) -> list[str]:
    """The lines of a page, without its page number, joiners or runs of spaces."""
    plain = one_script(re.sub("[\u200c\u200d]", "", page))
    lines = (" ".join(line.split()) for line in plain.splitlines())
    return [line for line in lines if line and not _PAGE_FOOTER.fullmatch(line)]


def _items(lines: list[str]) -> list[str]:
    """Split the list at its item numbers. It ends early where an item runs on into prose."""
    items: list[list[str]] = []
    for line in lines:
        for piece in _split_run_together(line, len(items)):
            mark = _ITEM_MARK.match(piece)
            dated = bool(items) and any(find_dates(" ".join(items[-1])))
            if mark and mark[2] and int(mark[2]) < len(items) and not _is_entry(piece):
                return _joined(items)  # a numbered paragraph of the body, whose heading was missed
            if mark and (mark[1] or dated or not items or int(mark[2]) == len(items) + 1):
                items.append([piece[mark.end() :]])
            elif not items or (dated and _is_entry(piece) and _ends_with_date(" ".join(items[-1]))):
                items.append([piece])
            elif len(items[-1]) < _MOST_LINES_AN_ITEM:
                items[-1].append(piece)
            else:
                items[-1] = _up_to_date(items[-1])
                return _joined(items)
    return _joined(items)


def _split_run_together(line: str, items_before: int) -> list[str]:
    """Split a line that holds several items, at each next item number that follows a date."""
    starts = [0]
    expected = items_before + 1 + bool(_ITEM_MARK.match(line))
    dates = list(find_dates(line))
    for mark in _ITEM_MARK.finditer(line, 1):
        after_date = any(starts[-1] <= found.start and found.end <= mark.start() for found in dates)
        within_date = any(found.start <= mark.start() < found.end for found in dates)
        after_year = mark[1] and re.search(r"\d{4}\W? $", line[: mark.start()])
        if (after_date or after_year) and not within_date and int(mark[1] or mark[2]) == expected:
            starts.append(mark.start())
            expected += 1
    return [line[start:end] for start, end in zip(starts, [*starts[1:], len(line)], strict=True)]


def _is_entry(line: str) -> bool:
    return "/" in (find_number(line) or "")


def _ends_with_date(text: str) -> bool:
    return any(not text[found.end :].strip(" .,") for found in find_dates(text))


def _up_to_date(lines: list[str]) -> list[str]:
    last = next((place for place, line in enumerate(lines) if any(find_dates(line))), len(lines))
    return lines[: last + 1]


def _joined(items: list[list[str]]) -> list[str]:
    texts = (" ".join(" ".join(item).split()) for item in items)
    return [text for text in texts if text]
