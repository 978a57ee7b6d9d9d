"""Looking things up in the ledger and the change log: offline, with no index and no lock."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import get_args

from gr_pipeline.domain.changes import Change, Kind
from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.selection import EVERYTHING, Selection
from gr_pipeline.domain.text import fold
from gr_pipeline.reports.links import links_to_copies
from gr_pipeline.runtime.context import Context
from gr_pipeline.storage.change_log import ChangeLog
from gr_pipeline.storage.ledger import Ledger


class Reader:
    """The archive in a folder; by default, the one that the command line would find."""

    def __init__(self, archive: Context | Path | str | None = None) -> None:
        self._context = archive if isinstance(archive, Context) else Context.from_env(archive)
        self._workspace = self._context.workspace

    def records(self, words: str = "", selection: Selection = EVERYTHING) -> Iterator[GRInfo]:
        """The chosen GRs whose title has every word, one at a time and in the ledger's order."""
        wanted = fold(words).split()
        for record in Ledger(self._workspace.ledger):
            title = fold(record.title)
            for word in wanted:
                if word not in title:
                    break
            else:
                if selection.takes(record):
                    yield record

    def search(
        self, words: str, selection: Selection = EVERYTHING, *, limit: int | None = None
    ) -> list[GRInfo]:
        """The same GRs, newest first."""
        return newest_first(self.records(words, selection), limit)

    def show(self, code: str) -> list[GRInfo]:
        """The GR with this code, then any others that the portal listed under it. Empty if none."""
        key = self._context.conventions.normal_key(code.strip())
        base = self._context.conventions.stored_base(key)
        # Nearly every key is a plain number, and the test for that is much cheaper than the key rule.
        found = [
            record
            for record in Ledger(self._workspace.ledger)
            if (record.unique_code.startswith(base) or not record.unique_code.isdecimal())
            and record.base_key == base
        ]
        return sorted(found, key=lambda record: (record.key != key, record.unique_code))

    def changes(self, selection: Selection = EVERYTHING, *, kinds: Iterable[str] = ()) -> list[Change]:
        """Events, newest first. The selection's dates are those of the events, not of the GRs."""
        wanted = {kinds} if isinstance(kinds, str) else set(kinds)
        if unknown := wanted - set(get_args(Kind)):
            raise UsageError(f"No event is called {min(unknown)!r}. Use: {', '.join(get_args(Kind))}.")
        if selection.states or selection.error or selection.part:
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


def newest_first(records: Iterable[GRInfo], limit: int | None) -> list[GRInfo]:
    """Reads `records` to its end, and holds no more than `limit` of them."""
    check_limit(limit)
    if limit is None:
        return sorted(records, key=_recency, reverse=True)
    return heapq.nlargest(max(limit, 1), records, key=_recency)[:limit]


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 0:
        raise UsageError(f"The limit is {limit}. Give a number, 0 or more.")


def _departments(change: Change) -> set[str]:
    """A move concerns the department that the GR left and the one that it joined."""
    moved = (change.before.get("department"), change.after.get("department"))
    return {change.department_code, *filter(None, moved)}


def _recency(record: GRInfo) -> tuple[date, str]:
    return record.gr_date or date.min, record.unique_code
