"""Builds the site from the ledger, the facts and the change log. `assets/types.d.ts` describes the files."""

import pickle
import tempfile
from collections.abc import Iterator
from typing import Any, BinaryIO, cast, get_args
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic_core import to_json

from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError, WorkspaceError
from gr_pipeline.ledger.changes import ChangeLog, Kind, corrected
from gr_pipeline.ledger.facts import CitationLinks, Facts, FactsStore
from gr_pipeline.ledger.holders import ENTRY_OF
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.reading.catalogue.details import Citations, Entry, details_of, event
from gr_pipeline.reading.catalogue.files import Place, SiteFiles, Spool
from gr_pipeline.reading.catalogue.health import Health, freshness
from gr_pipeline.reading.catalogue.pages import Pages, is_made_up
from gr_pipeline.reading.feeds import Edition, Feeds
from gr_pipeline.reading.finder import place_of
from gr_pipeline.reading.saved_searches import saved_results
from gr_pipeline.reading.table import flat_row, write_csv, write_parquet
from gr_pipeline.reading.wording import languages_of
from gr_pipeline.result import Result
from gr_pipeline.search.cache import open_index
from gr_pipeline.search.find import Filters, find
from gr_pipeline.search.index import Index, Row
from gr_pipeline.search.private import WITHHELD_FILE, public_line, withheld_codes
from gr_pipeline.search.progress import without_collecting
from gr_pipeline.search.query import Query

BLOCK = {"details": 128, "changes": 200}  # items in a file
_NAMES = ("archive", "publisher", "author", "document", "gr", "grs", "department", "departments")
_TABLES = {"csv": "downloads/catalogue.csv.zip", "parquet": "downloads/catalogue.parquet"}
_TABLE_ROWS_A_BATCH = 500
_FREE_TEXT = ("title", "earlier_title", "subject", "number", "signer")  # these may hold a private number


class CatalogueBuilder:
    """One build. Its lists of GRs are the search index's rows."""

    def __init__(self, context: Context, files: SiteFiles, result: Result) -> None:
        self._context, self._files, self._result = context, files, result
        self._log = ChangeLog(context.workspace.changes)
        self._feeds, self._health = Feeds(context, self._log), Health(context)
        self._withheld = withheld_codes(context.workspace)
        self._rows: list[Row] = []
        self._site: dict[str, object] = {}  # site.json

    @without_collecting()
    def build(self) -> None:
        context, files = self._context, self._files
        with open_index(context) as index:
            self._take_index(index)
        self._check_withheld()
        with tempfile.TemporaryFile() as scratch:
            entries = self._write_details(Spool(scratch))
        self._write_feeds()
        self._write_changes()
        files.data("health", to_json(self._health.summary()))
        pages = Pages(context, files, self._health.name_of)
        pages.write_app()
        pages.write_lists(self._rows)
        self._site["pages_since"] = pages.write_grs(self._rows, [entry.pdf for entry in entries])
        self._describe()
        self._fit()
        self._site["build"] = files.name_build()
        files.write("site.json", to_json(self._site))
        self._result.count("rows", len(entries))

    def _take_index(self, index: Index) -> None:
        self._files.copy_index(index.folder, index.text_folder)
        self._rows = [index.row(rank) for rank in range(index.total)]
        examples = self._context.conventions.names.examples
        self._site |= {
            "with_text": index.summary["with_text"],
            "years": index.summary["years"],
            "block": BLOCK | {"rows": index.summary["rows_a_file"]},
            "examples": [words for words in examples if find(index, Query(words), Filters()).ranks],
        }
        if index.summary["text_elsewhere"]:
            self._result.warn(
                f"The texts of {index.summary['text_elsewhere']:,} GRs are not on this machine, so the site "
                "lacks them. Run `gr-pipeline download --texts`, and build it again."
            )

    def _check_withheld(self) -> None:
        """A mistyped code would publish the text that it was meant to keep back."""
        unknown = sorted(self._withheld - {row["code"] for row in self._rows})
        if unknown:
            raise UsageError(
                f"{WITHHELD_FILE} names {unknown[0]!r:.60}, which is no code in the ledger. "
                "Correct that line: give one code a line, as the catalogue shows it."
            )
        if self._withheld:
            self._result.count("texts_withheld", len(self._withheld))

    def _write_details(self, spool: Spool) -> list[Entry]:
        """Write the details and the tables, in one pass through the ledger. Gives the entries by rank."""
        workspace, tables, by_code = self._context.workspace, _Tables(spool), {}
        for record, facts in FactsStore(workspace.facts).beside(Ledger(workspace.ledger)):
            by_code[record.unique_code] = self._enter(record, facts, spool, tables)
        try:  # a GR that a run has added since the index was built waits for the next build
            entries = [by_code[place_of(row)[1]] for row in self._rows]
        except KeyError:
            raise WorkspaceError(
                "The ledger lost a row while the site was being built. Build it again."
            ) from None
        citations = Citations(entries)
        details = (citations.added_to(spool.get(entry.details), entry.code) for entry in entries)
        self._files.blocks("details", details, BLOCK["details"])
        self._site["downloads"] = tables.write(self._files, citations.links)
        return entries

    def _enter(self, record: GRInfo, facts: Facts | None, spool: Spool, tables: "_Tables") -> Entry:
        settings, history = self._context.settings, self._log.history(record.unique_code)
        key, day = record.key, corrected(record, history).gr_date
        number = facts.number if facts else None  # never shown: it finds the GRs that cite this one
        if key in self._withheld:
            facts = None
        self._health.count(record)
        self._feeds.consider(record)
        tables.add(flat_row(record, facts, CitationLinks(), settings, self._log))
        details = details_of(record, facts, history, settings)
        return Entry(
            code=key,
            date=day.isoformat() if day else None,
            number=number,
            details=spool.put(to_json(details)),
            pdf=details.get("read", {}).get("url"),
            is_corrigendum="corrigendum" in details,
            cites=[(cited.number, cited.date) for cited in facts.cites] if facts else [],
        )

    def _write_feeds(self) -> None:
        """Without the site's address their links are relative, which Atom allows."""
        context, searches = self._context, []
        for search, records in saved_results(context):
            self._feeds.add_search(search.feed, search.words, records)
            searches.append({"words": search.words, "feed": search.feed})
        self._site["searches"] = searches
        subjects = {row["code"]: row["subject"] for row in self._rows if "subject" in row}
        for language in languages_of(context.conventions):
            folder, root = "feeds", ".."
            if language != "en":
                folder, root = f"feeds/{language}", "../.."
            for name, feed in self._feeds.files(
                Edition(language, context.settings.site_url or root, subjects)
            ):
                self._files.write(f"{folder}/{name}", feed)

    def _write_changes(self) -> None:
        """Each event is shown under its GR's present title and department."""
        rows, events, counts = {row["code"]: row for row in self._rows}, [], {}
        for change in sorted(self._log, key=lambda change: change.date)[::-1]:
            row = rows.get(change.key) or {
                "code": change.key,
                "title": public_line(change.title),
                "department": change.department_code,
            }
            events.append(event(change) | {"gr": row})
        for kind in ("all", *get_args(Kind)):
            chosen = [to_json(it) for it in events if kind in ("all", it["kind"])]
            self._files.blocks(f"changes/{kind}", chosen, BLOCK["changes"])
            counts[kind] = len(chosen)
        left = filter(None, (change.before.get("department") for change in self._log))
        self._site["former_departments"] = {code: self._health.name_of(code) for code in left}
        self._site["changes"] = counts

    def _describe(self) -> None:
        context, settings, names = self._context, self._context.settings, self._context.conventions.names
        today = context.today().isoformat()
        self._site |= {
            "built_on": today,
            "postdated": sum(row.get("date", "") > today for row in self._rows),
            "made_up": is_made_up(context),
            "total": len(self._rows),
            "languages": [*names.archive],
            "names": {name: dict(getattr(names, name)) for name in _NAMES},
            "holders": {holder: entry.name_for_readers for holder, entry in ENTRY_OF.items()},
            "portal": names.home or settings.portal_url,
            "dataset": settings.hf_repo and settings.dataset_url,
            "departments": self._health.departments(self._rows),
            "predecessors": dict(names.predecessors),
            "freshness": freshness(context, self._rows),
        }

    def _fit(self) -> None:
        """Leave off the oldest texts if the site is larger than its host allows."""
        limit = self._context.settings.site_max_mb
        since = self._files.leave_off_texts(self._rows, sum(self._files.sizes()) - limit * 1e6)
        left_off = sum("text" in row and row.get("date", "") < (since or "") for row in self._rows)
        self._site |= {"text_since": since, "left_off": left_off}
        if since:
            self._result.count("texts_left_off", left_off)
            self._result.warn(
                f"To stay under {limit:g} MB (GR_SITE_MAX_MB), the site leaves off the texts from before "
                f"{since}, {left_off:,} in all. They can still be searched. Nothing needs to be done."
            )


class _Tables:
    """The tables to download. Their rows wait in the spool until every citation can be resolved."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._batches: list[Place] = []
        self._pending: list[dict[str, Any]] = []

    def add(self, row: dict[str, Any]) -> None:
        for column in _FREE_TEXT:
            row[column] = row[column] and public_line(row[column])
        self._pending.append(row)
        if len(self._pending) == _TABLE_ROWS_A_BATCH:
            self._end_batch()

    def write(self, files: SiteFiles, links: CitationLinks) -> list[dict[str, object]]:
        """Describes each file for the downloads page."""
        self._end_batch()
        with (
            ZipFile(files.path(_TABLES["csv"]), "w", ZIP_DEFLATED) as archive,
            archive.open("catalogue.csv", "w") as table,
        ):
            write_csv(self._rows(links), cast(BinaryIO, table))
        with files.path(_TABLES["parquet"]).open("wb") as file:
            write_parquet(self._rows(links), file)
        return [
            {"format": format, "path": path, "bytes": files.path(path).stat().st_size}
            for format, path in _TABLES.items()
        ]

    def _end_batch(self) -> None:
        self._batches.append(self._spool.put(pickle.dumps(self._pending)))
        self._pending = []

    def _rows(self, links: CitationLinks) -> Iterator[dict[str, Any]]:
        for place in self._batches:
            for row in pickle.loads(self._spool.get(place)):
                code = row["unique_code"]
                row["cites"], row["cited_by"] = links.cites.get(code, []), links.cited_by.get(code, [])
                yield row
