"""Writing `GRs.json` and the feeds, or a table. It only reads the ledger, so it takes no lock."""

import filecmp
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, Literal, get_args

from gr_pipeline.context import Context
from gr_pipeline.errors import GRError, UsageError
from gr_pipeline.files import atomic_file, write_if_changed
from gr_pipeline.holders.clients import links_to_copies
from gr_pipeline.ledger import paths
from gr_pipeline.ledger.changes import ChangeLog, corrected
from gr_pipeline.ledger.facts import CitationLinks, FactsStore, resolve_citations
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.selection import EVERYTHING, Selection
from gr_pipeline.ledger.versions import captured_version, versions_of
from gr_pipeline.reading.feeds import Edition, Feeds
from gr_pipeline.reading.finder import Finder
from gr_pipeline.reading.saved_searches import saved_results
from gr_pipeline.reading.table import flat_row, write_csv, write_parquet, write_xlsx
from gr_pipeline.result import Result
from gr_pipeline.search.query import Query
from gr_pipeline.settings import Settings


def legacy_row(record: GRInfo, settings: Settings) -> dict[str, Any]:
    day, size = record.gr_date, record.download.size
    return {
        "Department Name": record.conventions.department_name(record.department, record.department_name),
        "Title": record.title,
        "Unique Code": record.key,
        "G.R. Date": f"{day.day:02}-{day.month:02}-{day.year:04}" if day else "",
        "File Size (KB)": "" if size is None else str(round(size / 1024)),
        "Download": record.newest_url,
        "wayback": _wayback(record),
        "archive": _archive(record, settings),
    }


def write_json(rows: Iterable[dict[str, Any]], file: BinaryIO) -> None:
    """One array with a row a line. It is ASCII, so no title can break a line."""
    separator = b"\n"
    file.write(b"[")
    # SN starts again with each date, so that a day's commit touches only that day's lines.
    for _, of_one_day in groupby(rows, key=lambda row: row["G.R. Date"]):
        for number, row in enumerate(of_one_day, start=1):
            file.write(separator + json.dumps({"SN": str(number)} | row).encode())
            separator = b",\n"
    file.write(b"\n]\n")


def _wayback(record: GRInfo) -> dict[str, Any]:
    capture = record.wayback
    if not (capture.ok and capture.url):
        return {"status": False}
    return {
        "url": capture.url,
        "sha1": capture.archive_sha1 or captured_version(record).pdf.hash,
        "length": "" if capture.archive_length is None else str(capture.archive_length),
        "status": True,
    }


def _archive(record: GRInfo, settings: Settings) -> dict[str, Any]:
    """Readers check this file against `wayback.sha1`, so the captured version comes first."""
    for version in (captured_version(record), *versions_of(record)):
        url = links_to_copies(version, settings).get("archive.org")
        if url:
            return {"url": url, "identifier": paths.identifier(record), "status": True}
    return {"status": False}


WINDOW = timedelta(days=365)
GITHUB_LIMIT = 100 * 1024 * 1024
ExportRow = dict[str, Any]
MadeRow = tuple[GRInfo, ExportRow]
Format = Literal["json", "csv", "xlsx", "parquet"]
_WRITERS = {"json": write_json, "csv": write_csv, "xlsx": write_xlsx, "parquet": write_parquet}


@dataclass(frozen=True)
class Export:
    """Writes the ledger in the formats that other programs read."""

    context: Context

    def run(
        self,
        selection: Selection = EVERYTHING,
        *,
        words: str = "",
        exact: bool = False,
        format: Format | None = None,
        output: Path | None = None,
        dry_run: bool = False,
        with_saved_searches: bool = False,
    ) -> Result:
        """Write the files. No run asks for the saved searches, since they need the index.

        Args:
            format: Default: the ending of --output, or json.
            output: The file to write, or a folder for it.
        """
        selection = selection.read_by(self.context.conventions)
        workspace, settings = self.context.workspace, self.context.settings
        format, start = format or _format_of(output), self.context.today() - WINDOW
        is_whole = replace(selection, since=None) == EVERYTHING and (selection.since or start) <= start
        query = Query(words)
        path = self._path(format, output, is_whole and query.is_empty)
        log, result = ChangeLog(workspace.changes), Result(command="export", dry_run=dry_run)
        result.start_counting("rows", "files_written", "files_unchanged")

        records: Iterable[GRInfo] = Ledger(workspace.ledger)
        takes, feeds = _within_window(selection, start), None
        if not query.is_empty:
            finder, takes = Finder(self.context), selection.takes
            records = finder.in_ledger_order(finder.places(query, selection, sort="newest", exact=exact))
        if path == self._shared:
            feeds = Feeds(self.context, log)
            records = map(feeds.consider, records)
        made: Iterable[MadeRow]
        if format == "json":
            made = ((record, legacy_row(record, settings)) for record in records if takes(record))
        else:
            made = self._flat_rows(records, selection, log)
        rows = _oldest_first(made, result)

        if dry_run:
            result.note(f"Would write {sum(1 for _ in rows):,} GRs to {path}")
        else:
            self._write(path, partial(_WRITERS[format], rows), result)
        if feeds:
            self._write_feeds(feeds, result, with_saved_searches)
        elif format == "json" and output is None:
            result.note("This selection is narrower than the shared GRs.json, which is left as it is.")
        return result

    def _flat_rows(
        self, records: Iterable[GRInfo], selection: Selection, log: ChangeLog
    ) -> Iterator[MadeRow]:
        def shown(record: GRInfo) -> GRInfo:
            return corrected(record, log.history(record.unique_code))

        workspace = self.context.workspace
        store = FactsStore(workspace.facts)
        citations = CitationLinks()
        if store.files():
            citations = resolve_citations(
                (shown(gr), facts) for gr, facts in store.beside(Ledger(workspace.ledger))
            )
        for record, facts in store.beside(gr for gr in records if selection.takes(shown(gr))):
            yield record, flat_row(record, facts, citations, self.context.settings, log)

    @property
    def _shared(self) -> Path:
        return (self.context.workspace.export / "GRs.json").resolve()

    @property
    def _local(self) -> Path:
        return (self.context.workspace.export.with_name("local")).resolve()

    def _path(self, format: str, output: Path | None, is_whole: bool) -> Path:
        if output is None and format == "json" and is_whole:
            return self._shared
        if output is None:
            return self._local / f"GRs.{format}"
        path, workspace = output.expanduser().resolve(), self.context.workspace
        if path.is_dir():
            path /= f"GRs.{format}"
        if path.suffix.lower() != f".{format}":
            raise UsageError(f"--output {output} is neither a folder nor a .{format} file. Rename it.")
        if any(path.is_relative_to(kept.resolve()) for kept in (workspace.ledger.parent, workspace.lfs)):
            raise UsageError(f"--output {output} is among the archive's own files. Choose another folder.")
        if path == self._shared and not is_whole:
            raise UsageError(
                f"Other repositories read {output}, so it cannot hold a selection. Choose another --output."
            )
        return path

    def _write(self, path: Path, write: Callable[[BinaryIO], None], result: Result) -> None:
        if path.parent == self._local:  # a whole table is too large for git, in any workspace
            write_if_changed(self._local / ".gitignore", b"*\n")
        if _stream_if_changed(path, write):
            result.count("files_written")
            result.note(f"Wrote {path}")
        else:
            result.count("files_unchanged")
            result.note(f"Already current: {path}")
        if path == self._shared and path.stat().st_size > GITHUB_LIMIT:
            result.warn("GRs.json is over GitHub's limit of 100 MiB. Export it again with a later --since.")

    def _write_feeds(self, feeds: Feeds, result: Result, with_saved_searches: bool) -> None:
        folder = self.context.workspace.export.with_name("feeds")
        if with_saved_searches:
            try:
                for search, records in saved_results(self.context):
                    feeds.add_search(search.feed, search.words, records)
            except GRError as error:  # the other feeds, and the commit that follows, must not wait for it
                result.warn(f"The feeds of saved searches were not refreshed. {error}")
        for name, content in feeds.files(Edition(site=self.context.settings.site_url)):
            result.count("feeds")
            if not result.dry_run:
                changed = write_if_changed(folder / name, content)
                result.count("files_written" if changed else "files_unchanged")
        result.note(f"The feeds {'would be' if result.dry_run else 'are'} in {folder}")


def _format_of(output: Path | None) -> Format:
    formats: tuple[Format, ...] = get_args(Format)
    for format in formats:
        if output and output.suffix.lower() == f".{format}":
            return format
    return "json"


def _within_window(selection: Selection, start: date) -> Callable[[GRInfo], bool]:
    """The last 365 days unless dates are given. An undated GR counts from the day it was found."""
    if selection.until:
        return selection.takes
    since, others = selection.since or start, replace(selection, since=None)
    return lambda record: (record.gr_date or record.first_seen_crawl_date) >= since and others.takes(record)


def _oldest_first(made: Iterable[MadeRow], result: Result) -> Iterator[ExportRow]:
    """The ledger comes year by year, so only one year's rows are held at a time."""
    for _, year in groupby(made, key=lambda pair: pair[0].partition):
        rows = [(record.gr_date or date.min, record.unique_code, row) for record, row in year]
        result.count("rows", len(rows))
        rows.sort(reverse=True)
        while rows:
            yield rows.pop()[-1]


class _Unchanged(Exception):
    """Abandons the temporary file."""


def _stream_if_changed(path: Path, write: Callable[[BinaryIO], None]) -> bool:
    """`write_if_changed` for content too large to hold."""
    with suppress(_Unchanged):
        with atomic_file(path) as file:
            write(file)
            file.flush()
            if path.is_file() and filecmp.cmp(file.name, path, shallow=False):
                raise _Unchanged
        return True
    return False
