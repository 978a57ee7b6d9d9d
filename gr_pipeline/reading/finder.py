"""Finds the ledger's records by words or by code, through the index, and says what the archive lacks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from gr_pipeline.context import Context
from gr_pipeline.files import read_document
from gr_pipeline.ledger.crawl_state import CrawlState
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import UNKNOWN_PARTITION, GRInfo
from gr_pipeline.ledger.selection import EVERYTHING, Selection
from gr_pipeline.ledger.source import plain_path
from gr_pipeline.search.cache import open_index
from gr_pipeline.search.find import Filters, Sort, find
from gr_pipeline.search.index import Index, Row
from gr_pipeline.search.query import Query
from gr_pipeline.search.years import Years
from gr_pipeline.workspace.folders import Workspace

Place = tuple[str, str]  # a year of the ledger, and a `unique_code` in it


def listed_by_portal(workspace: Workspace) -> dict[str, int]:
    """How many GRs the portal said each department has, where a crawl has finished."""
    departments = read_document(workspace.crawl_state, CrawlState).departments
    return {code: it.total_records for code, it in departments.items() if it.total_records is not None}


class Finder:
    """Looks through one archive."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._ledger, self._years = Ledger(context.workspace.ledger), Years(context.workspace)

    def places(self, query: Query, selection: Selection, *, sort: Sort, exact: bool = False) -> list[Place]:
        """Where all the GRs are that have every word, in order."""
        with open_index(self._context) as index:
            found = find(index, query, self.filters(index, selection), sort=sort, exact=exact)
            places = {rank: place_of(index.row(rank)) for rank in sorted(found.ranks)}
        return [places[rank] for rank in found.ranks]

    def filters(self, index: Index, selection: Selection) -> Filters:
        """The index knows departments and dates. Any other filter takes a reading of the ledger."""
        filters = Filters(selection.departments, selection.since, selection.until)
        others = replace(selection, departments=(), since=None, until=None)
        if others == EVERYTHING:
            return filters
        taken = {record.unique_code for record in self._ledger if others.takes(record)}
        ranks = {rank for rank in range(index.total) if place_of(index.row(rank))[1] in taken}
        return replace(filters, ranks=ranks)

    def records(self, places: Iterable[Place]) -> dict[Place, GRInfo]:
        codes = defaultdict(list)
        for year, code in places:
            codes[year].append(code)
        return {
            (year, record.unique_code): record
            for year, its in codes.items()
            for record in self._years.with_codes(year, its)
        }

    def in_ledger_order(self, places: Iterable[Place]) -> Iterator[GRInfo]:
        """Only one year's records are held at a time."""
        for _, of_year in groupby(sorted(places), key=lambda place: place[0]):
            yield from self.records(of_year).values()

    def with_code(self, typed: str) -> list[GRInfo]:
        """The GRs under a code, the named one first. Failing that, those at an address or file name."""
        rules = self._context.workspace.conventions
        key = rules.chosen_key(typed)
        address = plain_path(typed.strip().partition("?")[0].partition("#")[0])
        found = self._years.with_base({rules.stored_base(key), rules.stored_base(typed.strip())})
        if not found and ("/" in address or address.endswith(".pdf")):  # some old addresses hold no code
            found = [record for record in self._ledger if _is_at(record, address)]
        return sorted(
            found, key=lambda gr: ("/" in address and not _is_at(gr, address), gr.key != key, gr.unique_code)
        )


def place_of(row: Row) -> Place:
    if "stored" in row:
        year, unique_code = row["stored"]
        return year, unique_code
    return row.get("date", "")[:4] or UNKNOWN_PARTITION, row["code"]


def _is_at(record: GRInfo, address: str) -> bool:
    return any(plain_path(url).endswith(f"/{address.lstrip('/')}") for url in record.urls)
