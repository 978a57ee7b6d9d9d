"""Finds dates as GRs write them: दि.०९.०७.२०१४, १४ जुलै, २०२६, 12th June, 2024 or June 12, 2024."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

# The beginnings of each month's name, wide enough for the usual variants.
_MONTHS = (
    "जाने|jan", "फे[बव]|feb", "मार्?च|mar", "एप्र|apr", "मे|may", "ज[ुू]न|jun",
    "ज[ुू][लळ]|jul", "[ऑआ]ं?ग|aug", "सप्?ट|sep", "[ऑआ]ं?क्?ट|oct", "नो[वह]|nov", "ड[िी]स|dec",
)  # fmt: skip
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z\u0900-\u0963\u200c\u200d]*"
_DATE = re.compile(
    rf"(?<!\d)(?P<day>\d\d?) ?(?P<mark>[./-]) ?(?P<month>\d\d?) ?[./-] ?(?P<year>\d{{4}}|\d\d(?![/-]))(?!\d)"
    rf"|(?<!\d)(?P<day2>\d\d?) ?(?:st|nd|rd|th)?[ ,.-]{{0,3}}"
    rf"(?P<name2>{_MONTH})[ ,.-]{{0,3}}(?P<year2>\d{{4}})"
    rf"|\b(?P<name3>{_MONTH}) (?P<day3>\d\d?)(?:st|nd|rd|th)?, ?(?P<year3>\d{{4}})",
    re.IGNORECASE,
)
DATE_LABEL = r"(?:(?<![\u0900-\u0963])(?:दिनां?ं?क|दि(?![\u0900-\u0963])|तारीख)|\bdated?\b|\bdtd?\b)"
_LABEL_BEFORE = re.compile(rf"{DATE_LABEL}[\s.,:ः–—-]*$", re.IGNORECASE)


@dataclass(frozen=True)
class WrittenDate:
    """A date and its place in the text. `start` includes a label such as दिनांक."""

    day: date
    start: int
    end: int


def find_dates(text: str) -> Iterator[WrittenDate]:
    """Each real date, in order. Parts of a file number, as in का-१२/०३/२०२४, are passed over."""
    for match in _DATE.finditer(text):
        label = _LABEL_BEFORE.search(text, max(0, match.start() - 20), match.start())
        year = match["year"] or match["year2"] or match["year3"]
        in_number = match["mark"] and (len(year) == 2 or text[: match.start()].endswith(("/", "-", "क्र.")))
        if in_number and not label:
            continue
        full_year = int(year)
        if len(year) == 2:
            full_year = 1950 + (full_year - 50) % 100  # from 1950 to 2049
        month = _month(match["month"] or match["name2"] or match["name3"])
        try:
            day = date(full_year, month, int(match["day"] or match["day2"] or match["day3"]))
        except ValueError:
            continue
        if 1800 <= full_year < 2100:
            yield WrittenDate(day, (label or match).start(), match.end())


def _month(name: str) -> int:
    if name.isdecimal():
        return int(name)
    return next(number for number, start in enumerate(_MONTHS, 1) if re.match(start, name, re.IGNORECASE))
