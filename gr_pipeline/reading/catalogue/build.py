"""Builds the site from the ledger, the facts and the change log. `assets/types.d.ts` describes the files."""

import tempfile
from collections import Counter
from contextlib import nullcontext
from typing import get_args

from pydantic_core import to_json

from gr_pipeline.context import Context
from gr_pipeline.errors import WorkspaceError
from gr_pipeline.ledger.changes import ChangeLog, Kind
from gr_pipeline.ledger.citations import CitationLinks
from gr_pipeline.ledger.facts import FactsStore
from gr_pipeline.ledger.year_files import Ledger
from gr_pipeline.reading.catalogue.citations import Citations
from gr_pipeline.reading.catalogue.downloads import Downloads
from gr_pipeline.reading.catalogue.entries import Entry, copies_by_version, entry_of, event
from gr_pipeline.reading.catalogue.files import SiteFiles, present
from gr_pipeline.reading.catalogue.health import Health
from gr_pipeline.reading.catalogue.shell import write_shell
from gr_pipeline.reading.catalogue.spool import Spool
from gr_pipeline.reading.feeds import Feeds
from gr_pipeline.reading.finder import place_of
from gr_pipeline.reading.gaps import listed_by_portal
from gr_pipeline.reading.saved_searches import saved_results
from gr_pipeline.reading.table import flat_row
from gr_pipeline.search.cache import Watcher, open_index
from gr_pipeline.search.find import Filters, find
from gr_pipeline.search.index import Index
from gr_pipeline.search.progress import without_collecting
from gr_pipeline.search.query import Query
from gr_pipeline.workspace.run_files import read_history

BLOCK = {"details": 128, "changes": 200}  # items in a file
MADE_UP_NOTICE = "MADE-UP.txt"  # in a workspace that has this file, every page says that its data is made up
_NAMES = ("archive", "publisher", "author", "document", "gr", "grs", "department", "departments")


class CatalogueBuilder:
    """One build. Its lists of GRs are the search index's."""

    def __init__(self, context: Context, files: SiteFiles, watching: Watcher = nullcontext) -> None:
        self._context, self._files, self._watching = context, files, watching
        self._log = ChangeLog(context.workspace.changes)
        self._feeds, self._health = (
            Feeds(context.settings, self._log, context.conventions),
            Health(context.config.wanted),
        )
        self._entries: list[Entry] = []
        self._listed_names: dict[str, str] = {}

    @without_collecting()
    def build(self) -> int:
        """Write every file, and give the number of GRs."""
        files, entries, conventions = self._files, self._entries, self._context.conventions
        searches = []
        for search, records in saved_results(self._context, self._watching):
            self._feeds.add_search(search.feed, search.words, records)
            searches.append({"words": search.words, "feed": search.feed})
        with open_index(self._context, self._watching) as index:
            files.copy_index(index.folder, index.text_folder)
            codes = [place_of(index.row(rank))[1] for rank in range(index.total)]
            of_index = _describe(index, conventions.names.examples)
        with tempfile.TemporaryFile() as scratch:
            downloads = self._write_lists(Spool(scratch), codes)
        runs = read_history(self._context.workspace.history)
        files.data("health", to_json(self._health.summary(runs, conventions, self._context.today())))
        for name, feed in self._feeds.files():
            files.write(f"feeds/{name}", feed)
        write_shell(files, conventions.names)
        summary = self._summary() | of_index | {"searches": searches, "downloads": downloads}
        summary["changes"] = self._write_changes()
        files.write("site.json", to_json(summary | {"build": files.name_build()}))
        return len(entries)

    def _write_lists(self, spool: Spool, codes: list[str]) -> list[dict[str, object]]:
        """Write the details of the GRs that the index ranks, and the tables. Gives the downloads."""
        entries, tables = self._entries, Downloads(spool)
        by_code = self._read_ledger(spool, tables)
        if not by_code.keys() >= set(codes):
            raise WorkspaceError("The ledger lost a row while the site was being built. Build it again.")
        entries += map(by_code.__getitem__, codes)  # a GR that a run has added since waits for the next build
        citations = Citations(entries)
        details = (citations.added_to(spool.get(entry.details), entry.code) for entry in entries)
        self._files.blocks("details", details, BLOCK["details"])
        for entry in entries:
            entry.cites.clear()  # room for the tables
        return tables.write(self._files, citations.links)

    def _read_ledger(self, spool: Spool, tables: Downloads) -> dict[str, Entry]:
        workspace, settings, unresolved = self._context.workspace, self._context.settings, CitationLinks()
        by_code = {}
        for record, facts in FactsStore(workspace.facts).beside(Ledger(workspace.ledger)):
            held = copies_by_version(record, settings)
            entry = entry_of(record, facts, self._log.history(record.unique_code), held, spool)
            by_code[record.unique_code] = entry
            self._listed_names[entry.department] = record.department_name
            self._health.count(record, (copy for _, copies in held for copy in copies))
            self._feeds.consider(record)
            tables.add(flat_row(record, facts, unresolved, settings, self._log))
        return by_code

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
            "languages": [*names.archive],
            "names": {name: dict(getattr(names, name)) for name in _NAMES},
            "portal": names.home or settings.portal_url,
            "dataset": settings.dataset_url if settings.hf_repo else None,
            "departments": self._departments(),
            "predecessors": dict(names.predecessors),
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

        listed = listed_by_portal(self._context.workspace)
        return [
            {"code": code, "name": name(code), "count": count, "newest": newest.get(code) or None}
            | present(listed=listed.get(code))
            for code, count in sorted(counts.items())
        ]


def _describe(index: Index, examples: tuple[str, ...]) -> dict[str, object]:
    """What a page needs to know of the index before it has fetched any of it."""
    return {
        "with_text": index.summary["with_text"],
        "years": index.summary["years"],
        "block": BLOCK | {"rows": index.summary["rows_a_file"]},
        "examples": [words for words in examples if find(index, Query(words), Filters()).ranks],
    }
