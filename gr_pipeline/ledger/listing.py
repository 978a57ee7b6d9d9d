"""What a source's listings show, and how to tell whether two sightings are the same."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any
from urllib.parse import unquote

_QUERY = re.compile(r"[?#].*")


@dataclass(frozen=True, slots=True)
class ListedGR:
    """One row of a listing."""

    department_name: str
    title: str
    code: str  # as shown, trailing dots and all
    gr_date: date | None
    url: str
    size_kb: float | None = None
    file_type: str | None = None  # its file's ending, where the source names one
    licence: str | None = None  # where each file has its own; "" if the source states none
    other_date: date | None = None  # by which it is filed if it has no `gr_date`
    department_code: str = ""  # where that is not the listing's
    item: str = ""  # its archive.org item, if it had one before this archive
    part: str = ""  # for a document's further file, what follows the document's key


@dataclass(frozen=True)
class Department:
    """A part of a source that has a listing of its own."""

    value: str  # how the source selects it; it outlives renamings
    code: str
    name: str
    former_name: str = ""
    is_new: bool = False  # this program has no code of its own for it


@dataclass(frozen=True)
class ListingPage:
    """One page of a listing, newest rows first."""

    rows: list[ListedGR]
    number: int
    total_records: int
    total_pages: int
    departments: list[Department]  # those that the source offers

    @property
    def is_last(self) -> bool:
        return self.number >= self.total_pages


@dataclass(frozen=True)
class CursorPage:
    """One page of a listing that has no page numbers."""

    rows: list[ListedGR]
    cursor: Any  # a JSON value that leads to the next page; None on the last
    warnings: list[str] = field(default_factory=list)
    unread: dict[str, Any] = field(default_factory=dict)  # entries whose details could not be read, by name


def out_of_order(rows: Sequence[ListedGR]) -> list[ListedGR]:
    """The fewest dated rows without which the rest are newest first."""
    dated = [(row.gr_date, row) for row in rows if row.gr_date]
    runs: list[list[int]] = []  # for each row, the longest ordered run that ends with it
    for position, (day, _) in enumerate(dated):
        before = max((run for run in runs if dated[run[-1]][0] >= day), key=len, default=[])
        runs.append([*before, position])
    ordered = max(reversed(runs), key=len, default=[])
    return [row for position, (_, row) in enumerate(dated) if position not in ordered]


def doubtful_dates(rows: Sequence[ListedGR], today: date) -> dict[ListedGR, str]:
    """The rows of a page whose dates say nothing about their neighbours, each with the reason."""
    doubts = {row: f"is dated {row.gr_date}, out of the listing's order" for row in out_of_order(rows)}
    for row in rows:
        if row.gr_date is None:
            doubts[row] = "has no date that can be read with certainty"
        elif row.gr_date > today:
            doubts[row] = f"is dated {row.gr_date}, in the future"
    return doubts


def plain_title(title: str) -> str:
    """A title without case, spacing and punctuation. Vowel signs stay: they change a Marathi word."""
    folded = unicodedata.normalize("NFKC", title).casefold()
    return "".join(letter for letter in folded if unicodedata.category(letter)[0] in "LMN")


def same_title(one: str, other: str) -> bool:
    return one == other or plain_title(one) == plain_title(other)


def plain_path(url: str) -> str:
    """The part of a URL that names a file on the portal, whose server ignores case and the query."""
    url = _QUERY.sub("", url)
    _, separator, rest = url.partition("://")
    if separator:
        url = "/" + rest.partition("/")[2]
    return unquote(url).lower()
