"""Reading a row's date and link, and judging whether a page's cells still mean what they did.

One odd row is the row's fault, and the crawl reports it. The same fault in most rows is the page's.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from urllib.parse import urljoin, urlsplit

from gr_pipeline.domain.dates import order_of, read_date
from gr_pipeline.domain.listing import ListedGR, out_of_order, plain_path

_FILE = re.compile(r"\.pdf$|/upload/.*\.\w+$", re.IGNORECASE)
_DEVANAGARI = re.compile("[\u0900-\u097f]")
_BARE_CODE = re.compile(r"\s*[0-9]{16,}\.*\s*")
_LONG_NUMBER = re.compile(r"[0-9]{16,}")
# What .NET, SQL Server, Excel and Unix print for no date. None of the recorded rows has one of them.
_NO_DATE = (date.min, date(1753, 1, 1), date(1899, 12, 30), date(1900, 1, 1), date(1970, 1, 1))
_MOST_SWAPPED_DATES = 2  # in ten recorded rows: clerks too mistake the month for the day
_MOST_CODES_OF_A_FILE = 2  # on one recorded page
_IS_LOST: dict[str, Callable[[ListedGR], bool]] = {
    "date": lambda row: row.gr_date is None,
    "title": lambda row: not row.title.strip() or bool(_BARE_CODE.fullmatch(row.title)),
    "code": lambda row: not row.code.strip() or _names_another_code(row),
    "department": lambda row: not row.department_name,
    "link": lambda row: not row.url,
}


def file_address(page_url: str, href: str) -> str:
    """Where a Download link leads, or "" if that is a script, a web page or nowhere."""
    with suppress(ValueError):
        address = urljoin(page_url, href)
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and _FILE.search(parts.path):
            return address
    return ""


def read_dates(texts: Sequence[str], codes: Sequence[str]) -> list[date | None]:
    """A page's dates, day first. Where the month seems to come first, those in doubt are None."""
    signs = [order_of(text.strip(), code.strip()) for text, code in zip(texts, codes, strict=True)]
    days = [None if day in _NO_DATE else day for day in map(read_date, texts)]
    if sum(signs) >= 0:
        return days
    if signs.count(-1) > _MOST_SWAPPED_DATES:
        return [None] * len(texts)
    return [None if sign < 0 else day for day, sign in zip(days, signs, strict=True)]


def are_marathi(rows: Sequence[ListedGR]) -> bool:
    """Titles do not tell: whole English pages have Marathi ones."""
    marathi = [
        row for row in rows if _DEVANAGARI.search(row.department_name) or "/marathi/" in row.url.lower()
    ]
    return len(marathi) > len(rows) / 2


def lost_meaning(rows: Sequence[ListedGR]) -> str:
    """What is wrong with these rows as a whole, or ""."""
    for cell, is_lost in _IS_LOST.items():
        if (lost := sum(map(is_lost, rows))) > max(1, len(rows) / 2):
            return f"{lost} of {len(rows)} rows have no {cell} that can be read with certainty"
    files = Counter(path for path, _ in {(plain_path(row.url), row.code) for row in rows if row.url})
    if (sharing := max(files.values(), default=0)) > max(_MOST_CODES_OF_A_FILE, len(rows) / 2):
        return f"{sharing} GRs link to one file"
    if len(out_of_order(rows)) > 1:
        return "the rows are not in order of date, newest first"
    return ""


def _names_another_code(row: ListedGR) -> bool:
    """A file is named after its code. If codes were rounded, every known GR would get a second item."""
    code, name = _LONG_NUMBER.search(row.code), _LONG_NUMBER.search(row.url.rpartition("/")[2])
    return bool(code and name and code[0] != name[0])
