"""Looking things up in the ledger, the facts and the change log: offline, and also during a run."""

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
from gr_pipeline.reading.text import text_of
from gr_pipeline.run.links import links_to_copies
from gr_pipeline.search.find import Sort
from gr_pipeline.search.query import Query


class Reader:
    """The archive in a folder; by default, the one that the command line would find."""

    def __init__(self, archive: Context | Path | str | None = None) -> None:
        self._context = archive if isinstance(archive, Context) else Context.from_env(archive)
        self._workspace = self._context.workspace

    def records(self, words: str = "", selection: Selection = EVERYTHING) -> Iterator[GRInfo]:
        """The chosen GRs that have every word, one at a time and in the ledger's order."""
        query, finder = Query(words), Finder(self._context)
        selection = selection.read_by(self._context.conventions)
        if query.is_empty:
            return filter(selection.takes, Ledger(self._workspace.ledger))
        return finder.in_ledger_order(finder.places(query, selection, sort="newest"))

    def search(
        self,
        words: str,
        selection: Selection = EVERYTHING,
        *,
        limit: int | None = None,
        sort: Sort = "newest",
        exact: bool = False,
    ) -> list[GRInfo]:
        """The same GRs, newest first unless `sort` is "best", "oldest" or "cited"."""
        check_limit(limit)
        if sort not in get_args(Sort):
            raise UsageError(f"There is no order {sort!r}. Use: {', '.join(get_args(Sort))}.")
        finder, selection = Finder(self._context), selection.read_by(self._context.conventions)
        places = finder.places(Query(words), selection, sort=sort, exact=exact)[:limit]
        records = finder.records(places)
        return [records[place] for place in places if place in records]

    def show(self, code: str) -> list[GRInfo]:
        """The GR with this code or address, then any others listed under its code. Empty if none."""
        return Finder(self._context).with_code(code)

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


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 0:
        raise UsageError(f"The limit is {limit}. Give a number, 0 or more.")


def _departments(change: Change) -> set[str]:
    """A move concerns the department that the GR left and the one that it joined."""
    moved = (change.before.get("department"), change.after.get("department"))
    return {change.department_code, *filter(None, moved)}
