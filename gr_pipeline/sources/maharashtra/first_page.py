"""Reads a GR's subject, number and codes, and the earlier orders that it cites, from its text."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from itertools import pairwise, takewhile
from typing import Any

from gr_pipeline.sources.maharashtra.dates_and_numbers import WrittenDate, find_dates, find_number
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
