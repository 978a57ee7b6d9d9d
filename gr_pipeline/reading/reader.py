"""Looking things up in the ledger, the facts and the change log: offline, with no index and no lock."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import get_args

from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError
from gr_pipeline.ledger.changes import Change, ChangeLog, Kind
from gr_pipeline.ledger.facts import Facts, FactsStore
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.selection import EVERYTHING, Selection
from gr_pipeline.ledger.year_files import Ledger
from gr_pipeline.reading.citations import Citations, citations_of
from gr_pipeline.reading.finder import Finder
from gr_pipeline.reading.query import Query
from gr_pipeline.reading.text import text_of
from gr_pipeline.run.links import links_to_copies


class Reader:
    """The archive in a folder; by default, the one that the command line would find."""

    def __init__(self, archive: Context | Path | str | None = None) -> None:
        self._context = archive if isinstance(archive, Context) else Context.from_env(archive)
        self._workspace = self._context.workspace

    def records(self, words: str = "", selection: Selection = EVERYTHING) -> Iterator[GRInfo]:
        """The chosen GRs that match the words, one at a time and in the ledger's order."""
        selection = selection.read_by(self._context.conventions)
        query = Query(words)
        if query.is_empty:
            return filter(selection.takes, Ledger(self._workspace.ledger))
        return filter(selection.takes, Finder(self._workspace).matching(query))

    def search(
        self, words: str, selection: Selection = EVERYTHING, *, limit: int | None = None
    ) -> list[GRInfo]:
        """The same GRs, newest first."""
        return newest(self.records(words, selection), limit)

    def show(self, code: str) -> list[GRInfo]:
        """The GR with this code or address, then any others listed under its code. Empty if none."""
        return Finder(self._workspace).with_code(code)

    def facts(self, record: GRInfo) -> Facts | None:
        """What a machine read from the GR's newest PDF, or None if it has not been read."""
        return FactsStore(self._workspace.facts).of(record)

    def citations(self, record: GRInfo) -> Citations:
        """The GRs that it cites, and those that cite it."""
        return citations_of(self._workspace, record, self.facts(record))

    def text(self, record: GRInfo) -> list[str]:
        """Its pages, from the text file, which may be fetched, or else the PDF. Raises `GRError`."""
        return text_of(self._context, record, self.facts(record)).texts

    def changes(self, selection: Selection = EVERYTHING, *, kinds: Iterable[str] = ()) -> list[Change]:
        """Events, newest first. The selection's dates are those of the events, not of the GRs."""
        selection = selection.read_by(self._context.conventions)
        wanted = {kinds} if isinstance(kinds, str) else set(kinds)
        if unknown := wanted - set(get_args(Kind)):
            raise UsageError(f"No event is called {min(unknown)!r}. Use: {', '.join(get_args(Kind))}.")
        if selection.states or selection.error or selection.part or selection.copies is not None:
            raise UsageError("Events are chosen by department, code and date. Leave the other filters out.")
        return [
            change
            for change in reversed([*ChangeLog(self._workspace.changes)])
            if (not wanted or change.kind in wanted)
            and (selection.since or date.min) <= change.date <= (selection.until or date.max)
            and any(map(selection.takes_department, _departments(change)))
            and selection.takes_code(change.unique_code)
        ]

    def links(self, record: GRInfo) -> dict[str, str]:
        """The addresses of our copies of a GR's first PDF, under `archive.org`, `wayback` and `hub`."""
        return links_to_copies(record, self._context.settings)


def newest(records: Iterable[GRInfo], limit: int | None) -> list[GRInfo]:
    """Newest first. Reads `records` to its end, and holds no more than `limit` of them."""

    def recency(record: GRInfo) -> tuple[date, str]:
        return record.gr_date or date.min, record.unique_code

    check_limit(limit)
    if limit is None:
        return sorted(records, key=recency, reverse=True)
    return heapq.nlargest(max(limit, 1), records, key=recency)[:limit]


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 0:
        raise UsageError(f"The limit is {limit}. Give a number, 0 or more.")


def _departments(change: Change) -> set[str]:
    """A move concerns the department that the GR left and the one that it joined."""
    moved = (change.before.get("department"), change.after.get("department"))
    return {change.department_code, *filter(None, moved)}
