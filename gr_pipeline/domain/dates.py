"""Dates as the portal, spreadsheets and people write them. The day comes before the month, as in India."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache

from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.text import fold

_MONTHS = "january february march april may june july august september october november december"
_TIME = re.compile(r"(?:T|\s+)\d{1,2}:\d\d.*")
_PIECE = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\W\d_]+)")
_YEAR_LAST = re.compile(r"(\d{1,2})\D(\d{1,2})\D(\d{4})")


@lru_cache(maxsize=4096)
def read_date(text: str) -> date | None:
    """None for what is not a whole date. A year of two digits is none: GRs go back to 1874."""
    pieces = [number or word for number, word in _PIECE.findall(_TIME.sub("", text).lower())]
    if len(pieces) == 1 and len(pieces[0]) == len("YYYYMMDD"):
        pieces = [pieces[0][:4], pieces[0][4:6], pieces[0][6:]]
    if len(pieces) != 3:
        return None
    if not pieces[0].isdecimal():
        month, day, year = pieces
    else:
        day, month, year = pieces[::-1] if len(pieces[0]) == len("YYYY") else pieces
    with suppress(ValueError, OverflowError):
        if len(year) == len("YYYY"):
            return date(int(year), _month(month), int(day))
    return None


def typed_date(text: str) -> date:
    """A date that a user typed. Raises `UsageError` for what is not one."""
    with suppress(ValueError):
        return date.fromisoformat(text)
    if day := read_date(fold(text)):
        return day
    raise UsageError(f"{text!r} is not a date. Write it as in 2026-01-25, or day first as in 25-01-2026.")


def order_of(text: str, code: str) -> int:
    """1 for a sign that the day comes first in `text`, -1 for a sign that the month does, else 0.

    Most codes begin with their GR's date, which settles a date such as 01/02/2024.
    """
    parts = _YEAR_LAST.match(text)
    if not parts:
        return 0
    first, second, year = map(int, parts.groups())
    day_first = first > 12 or code.startswith(f"{year}{second:02}{first:02}")
    month_first = second > 12 or code.startswith(f"{year}{first:02}{second:02}")
    return day_first - month_first


def _month(text: str) -> int:
    names = enumerate(_MONTHS.split(), start=1)
    return next((number for number, name in names if len(text) >= 3 and name.startswith(text)), 0) or int(
        text
    )
