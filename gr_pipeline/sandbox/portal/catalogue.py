"""What the portal lists, kept in listing order so that a page is only a slice."""

from bisect import bisect_left, insort
from collections import defaultdict
from itertools import count
from typing import NamedTuple

from gr_pipeline.sandbox.documents import Document

FRONT_LIST_DAYS = 7


class Row(NamedTuple):
    age: int  # the negated date, so that the newest sorts first
    arrival: int
    document: Document


class Catalogue:
    def __init__(self) -> None:
        self._rows: defaultdict[str, list[Row]] = defaultdict(list)
        self._arrivals = count()
        self._front: list[Row] | None = None

    def add(self, document: Document) -> None:
        self._insert(Row(-document.date.toordinal(), next(self._arrivals), document))

    def listing(self, department: str) -> list[Row]:
        """A department's rows or, for "", the front list."""
        if department:
            return self._rows[department]
        if self._front is None:
            listings = [rows for rows in self._rows.values() if rows]
            too_old = min((rows[0].age for rows in listings), default=0) + FRONT_LIST_DAYS + 1
            self._front = sorted(row for rows in listings for row in rows[: bisect_left(rows, (too_old,))])
        return self._front

    def _insert(self, row: Row) -> None:
        insort(self._rows[row.document.department], row)
        self._front = None
