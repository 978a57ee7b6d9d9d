"""Recording what archive.org and Wayback hold already. They are asked in bulk, and sent nothing."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, RecordFault, UsageError
from gr_pipeline.holders.archive_org.holder import ItemHolder
from gr_pipeline.holders.unadopted import HOW_TO_IGNORE, in_the_way
from gr_pipeline.ledger import paths
from gr_pipeline.ledger.config import HOW_TO_PUBLISH
from gr_pipeline.ledger.due import lacks_link
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.remote import Item
from gr_pipeline.legacy import capture_scan
from gr_pipeline.legacy.capture_scan import CaptureScan
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.run.stage_loop import StageLoop

_MOST_CONFIRMED = 25  # each costs a request
_MOST_REPORTED = 1000
_REMEDY = "`gr-pipeline audit --remote --repair` checks such rows and has their PDFs uploaded again."


class ItemCensus:
    """Records the items that rows do not name, and reports those that are missing."""

    def __init__(self, session: Session, loop: StageLoop) -> None:
        self._session, self._loop, self._result = session, loop, session.result
        self._archive, self._holder = session.context.items, ItemHolder(session)
        self._source = session.context.conventions
        self._has_row: dict[str, bool] = {}  # by listed identifier
        self._is_complete = False
        self._unlisted: list[tuple[str, str]] = []  # the key and the identifier
        session.result.start_counting("items_listed", "items_recorded", "items_missing", "items_without_row")

    def list_items(self) -> None:
        """List the collection. If that breaks off, the items listed so far are still used."""
        listed = (
            (identifier, False) for identifier in self._archive.identifiers(self._source.item_collection)
        )
        try:
            self._loop.call(lambda: self._has_row.update(listed))
            self._is_complete = True
        except Failure as failure:
            message = f"The listing broke off ({failure}), so no item is reported missing. Run adopt again."
            self._result.problem("archive.org", failure.code, message, makes="partial")
        self._result.count("items_listed", len(self._has_row))

    def compare(self, record: GRInfo) -> None:
        identifier = paths.identifier(record, self._source)
        if identifier in self._has_row:
            self._has_row[identifier] = True
            self._record(record, identifier)
        elif record.archive.ok and self._is_complete and not self._holder.item_may_yet_appear(record):
            self._unlisted.append((record.unique_code, identifier))

    def match_the_rest(self) -> None:
        """Read each item that no row names, and ask the source which document it holds."""
        if not self._source.matches_items:
            return
        for identifier in self._without_row():
            self._session.checkpoint()
            try:
                item = self._loop.call(partial(self._archive.item, identifier))
            except RecordFault as fault:
                self._result.problem(identifier, fault.code, f"The item could not be read ({fault}).")
                continue
            for record in self._rows_of(item):
                self._record(record, identifier)
        self._report_unmatched()

    def _rows_of(self, item: Item | None) -> list[GRInfo]:
        """One for each file of the item's document."""
        document_id = None
        with suppress(LookupError):  # it lacks the field that the source looks at
            document_id = item and self._source.id_of_item(item)
        if not document_id:
            return []
        return self._session.ledger.relatives(self._source.base_key(str(document_id), ""))

    def _record(self, record: GRInfo, identifier: str) -> None:
        """An identifier that the row has stored always wins."""
        if not record.archive.identifier:
            url = paths.item_url(self._session.context.settings.archive_url, identifier)
            self._session.ledger.put(capture_scan.with_item(record, identifier, url, self._session.now()))
            self._has_row[identifier] = True
            self._result.count("items_recorded")

    def _without_row(self) -> list[str]:
        return [identifier for identifier, has_row in self._has_row.items() if not has_row]

    def _report_unmatched(self) -> None:
        unmatched = in_the_way(self._without_row(), self._session.context.config.publish)
        if unmatched:
            self._result.tables["unmatched"] = [{"identifier": it} for it in unmatched[:_MOST_REPORTED]]
            message = (
                f"{len(unmatched):,} items match no row, so uploads wait. Run `gr-pipeline monthly` first, "
                f"or let the source match them; see docs/sources.md. {HOW_TO_IGNORE}"
            )
            self._result.problem("archive.org", "items_to_adopt", message, makes="partial")

    def report(self) -> None:
        """No row changes for a missing item: the search index may only be behind."""
        self._result.count("items_without_row", len(self._without_row()))
        self._has_row.clear()
        for position, (key, identifier) in enumerate(self._unlisted):
            if position == _MOST_CONFIRMED and not self._result.counters["items_missing"]:
                self._result.warn(
                    f"The listing lacks the items of {len(self._unlisted):,} archived rows, but the first "
                    f"{position} of them exist, so none is reported missing. Run adopt again later."
                )
                break
            try:
                verdict = self._ask_for(key) if position < _MOST_CONFIRMED else "is not in the listing"
            except Failure as failure:
                message = f"Items that the listing lacks could not be checked ({failure}). Run adopt again."
                self._result.problem("archive.org", failure.code, message, makes="partial")
                break
            if verdict:
                self._result.count("items_missing")
                if position < _MOST_REPORTED:
                    self._result.problem(key, "item_missing", f"Its item {identifier} {verdict}.")
        missing = self._result.counters["items_missing"]
        if missing:
            self._result.warn(f"The items of {missing:,} archived rows were not found. {_REMEDY}")

    def _ask_for(self, key: str) -> str:
        """What is wrong with an item that the listing lacks, if anything."""
        try:
            item = self._loop.call(partial(self._holder.item, self._session.ledger.get(key)))
        except RecordFault as failure:
            return f"is not in the listing, and could not be read ({failure})"
        return "" if item else "does not exist"


# They are asked in bulk, and sent nothing.


@dataclass(frozen=True)
class Adopt:
    """Records the items and captures that archive.org and Wayback already hold."""

    context: Context

    def run(self, *, time_budget: str = "5h", restart: bool = False, dry_run: bool = False) -> Result:
        """With `restart`, a scan that was cut short begins again instead of resuming."""
        if not self.context.wants("items"):
            raise UsageError(f"adopt needs the archive's collection on archive.org. {HOW_TO_PUBLISH}")
        with open_session(self.context, "adopt", dry_run=dry_run, time_budget=time_budget) as session:
            loop = StageLoop(session, "adopt", is_held=self._is_held)
            try:
                _adopt(session, ItemCensus(session, loop), CaptureScan(session, loop, restart=restart))
            finally:
                session.refresh_status()
        return session.result

    def _is_held(self) -> bool:
        return self.context.captures.is_held or self.context.items.is_held


def _adopt(session: Session, census: ItemCensus, scan: CaptureScan) -> None:
    census.list_items()
    for record in session.ledger:
        session.checkpoint()
        census.compare(record)
        scan.look_for(record)
        session.result.count("links_due", lacks_link(record))
    census.match_the_rest()
    census.report()
    scan.run()
    if session.result.counters["links_due"]:
        session.result.note("Weekly runs will add the links that are due to their items.")
