"""Builds the site from the ledger, the facts and the change log. `assets/types.d.ts` describes the files."""

import gc
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import get_args

from pydantic_core import to_json

from gr_pipeline.context import Context
from gr_pipeline.ledger.changes import ChangeLog, Kind
from gr_pipeline.ledger.citations import CitationLinks
from gr_pipeline.ledger.facts import FactsStore
from gr_pipeline.ledger.record import UNKNOWN_PARTITION
from gr_pipeline.ledger.year_files import Ledger
from gr_pipeline.reading.catalogue.citations import Citations
from gr_pipeline.reading.catalogue.downloads import Downloads
from gr_pipeline.reading.catalogue.entries import Entry, copies_by_version, entry_of, event
from gr_pipeline.reading.catalogue.files import SiteFiles, present
from gr_pipeline.reading.catalogue.health import Health
from gr_pipeline.reading.catalogue.index import SearchIndex
from gr_pipeline.reading.catalogue.shell import write_shell
from gr_pipeline.reading.catalogue.spool import Spool
from gr_pipeline.reading.feeds import Feeds
from gr_pipeline.reading.table import flat_row
from gr_pipeline.workspace.run_files import read_history

# Items in a file. A page of results may need twenty files of rows, and a GR's page one of details.
BLOCK = {"rows": 32, "details": 128, "changes": 200}
MADE_UP_NOTICE = "MADE-UP.txt"  # in a workspace that has this file, every page says that its data is made up
_NAMES = ("archive", "publisher", "author", "document", "gr", "grs", "department", "departments")


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A build keeps millions of objects and makes no cycles, so looking for garbage only costs time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class CatalogueBuilder:
    """One build. It reads the ledger once."""

    def __init__(self, context: Context, files: SiteFiles) -> None:
        self._context, self._files = context, files
        self._log = ChangeLog(context.workspace.changes)
        self._feeds, self._health = (
            Feeds(context.settings, self._log, context.conventions),
            Health(context.config.wanted),
        )
        self._entries: list[Entry] = []
        self._listed_names: dict[str, str] = {}

    @_without_collecting()
    def build(self) -> int:
        """Write every file, and give the number of GRs."""
        files, entries, conventions = self._files, self._entries, self._context.conventions
        with tempfile.TemporaryFile() as scratch:
            downloads = self._write_lists(Spool(scratch))
        index = SearchIndex(entries)
        index.write(files)
        runs = read_history(self._context.workspace.history)
        files.data("health", to_json(self._health.summary(runs, conventions, self._context.today())))
        for name, feed in self._feeds.files():
            files.write(f"feeds/{name}", feed)
        write_shell(files, conventions.names)
        examples = [*filter(index.finds, conventions.names.examples)]
        summary = self._summary() | {"examples": examples, "downloads": downloads}
        summary["changes"] = self._write_changes()
        files.write("site.json", to_json(summary | {"build": files.name_build()}))
        return len(entries)

    def _write_lists(self, spool: Spool) -> list[dict[str, object]]:
        """Read and rank the GRs, and write the files that list them. Gives the downloads."""
        entries, tables = self._entries, Downloads(spool)
        self._read_ledger(spool, tables)
        entries.sort(key=lambda entry: (entry.date, entry.code), reverse=True)
        citations = Citations(entries)
        details = (citations.added_to(spool.get(entry.details), entry.code) for entry in entries)
        self._files.blocks("rows", map(Entry.row, entries), BLOCK["rows"])
        self._files.blocks("details", details, BLOCK["details"])
        for entry in entries:
            entry.cites.clear()  # room for the tables
        return tables.write(self._files, citations.links)

    def _read_ledger(self, spool: Spool, tables: Downloads) -> None:
        workspace, settings, unresolved = self._context.workspace, self._context.settings, CitationLinks()
        for record, facts in FactsStore(workspace.facts).beside(Ledger(workspace.ledger)):
            held = copies_by_version(record, settings)
            entry = entry_of(record, facts, self._log.history(record.unique_code), held, spool)
            self._entries.append(entry)
            self._listed_names[entry.department] = record.department_name
            self._health.count(record, (copy for _, copies in held for copy in copies))
            self._feeds.consider(record)
            tables.add(flat_row(record, facts, unresolved, settings, self._log))

    def _write_changes(self) -> dict[str, int]:
        newest_first, counts = sorted(self._log, key=lambda change: change.date)[::-1], {}
        for kind in ("all", *get_args(Kind)):
            chosen = [to_json(event(change)) for change in newest_first if kind in ("all", change.kind)]
            self._files.blocks(f"changes/{kind}", chosen, BLOCK["changes"])
            counts[kind] = len(chosen)
        return counts

    def _summary(self) -> dict[str, object]:
        settings, names = self._context.settings, self._context.conventions.names
        today = self._context.today().isoformat()
        return {
            "built_on": today,
            "postdated": sum(entry.date > today for entry in self._entries),
            "made_up": (self._context.workspace.root / MADE_UP_NOTICE).exists(),
            "total": len(self._entries),
            "with_subject": sum(bool(entry.subject) for entry in self._entries),
            "languages": [*names.archive],
            "names": {name: dict(getattr(names, name)) for name in _NAMES},
            "portal": names.home or settings.portal_url,
            "dataset": settings.dataset_url if settings.hf_repo else None,
            "departments": self._departments(),
            "years": [*_years(self._entries)],
            "block": BLOCK,
        }

    def _departments(self) -> list[dict[str, object]]:
        conventions, today = self._context.conventions, self._context.today().isoformat()
        counts = Counter(entry.department for entry in self._entries)
        newest = {entry.department: entry.date for entry in reversed(self._entries) if entry.date <= today}

        def name(code: str) -> dict[str, object]:
            english = conventions.department_name(code, "")
            translated = conventions.names.translated_departments.items()
            return present(
                en=english if english != code else self._listed_names[code] or code,
                **{language: names.get(code) for language, names in translated},
            )

        return [
            {"code": code, "name": name(code), "count": count, "newest": newest.get(code) or None}
            for code, count in sorted(counts.items())
        ]


def _years(entries: Sequence[Entry]) -> Iterator[tuple[str, int, int]]:
    """Ranks go by date, so a year is a range of them."""
    start = 0
    for year, of_year in groupby(entry.date[:4] or UNKNOWN_PARTITION for entry in entries):
        end = start + sum(1 for _ in of_year)
        yield year, start, end
        start = end
