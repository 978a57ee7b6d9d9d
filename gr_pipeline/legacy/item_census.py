"""One listing of the archive.org collection, compared with the ledger."""

from functools import partial

from gr_pipeline.domain import paths
from gr_pipeline.domain.errors import Failure, RecordFault
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.holders.archive_org import ItemHolder
from gr_pipeline.legacy import adoption
from gr_pipeline.runtime.session import Session
from gr_pipeline.runtime.stage_loop import StageLoop

_MOST_CONFIRMED = 25  # each costs a request
_MOST_REPORTED = 1000
_REMEDY = "`gr-pipeline audit --remote --repair` checks such rows and has their PDFs uploaded again."


class ItemCensus:
    """Records the items that rows do not name, and reports those that are missing."""

    def __init__(self, session: Session, loop: StageLoop) -> None:
        self._session, self._loop, self._result = session, loop, session.result
        self._archive, self._holder = session.context.items, ItemHolder(session)
        self._has_row: dict[str, bool] = {}  # by listed identifier
        self._is_complete = False
        self._unlisted: list[tuple[str, str]] = []  # the key and the identifier
        session.result.start_counting("items_listed", "items_recorded", "items_missing", "items_without_row")

    def list_items(self) -> None:
        """List the collection. If that breaks off, the items listed so far are still used."""
        listed = (
            (identifier, False)
            for identifier in self._archive.identifiers(self._session.context.conventions.item_collection)
        )
        try:
            self._loop.call(lambda: self._has_row.update(listed))
            self._is_complete = True
        except Failure as failure:
            message = f"The listing broke off ({failure}), so no item is reported missing. Run adopt again."
            self._result.problem("archive.org", failure.code, message, makes="partial")
        self._result.count("items_listed", len(self._has_row))

    def compare(self, record: GRInfo) -> None:
        identifier = paths.identifier(record)
        if identifier in self._has_row:
            self._has_row[identifier] = True
            if not record.archive.identifier:
                url = paths.item_url(self._session.context.settings.archive_url, identifier)
                self._session.ledger.put(adoption.with_item(record, url, self._session.now()))
                self._result.count("items_recorded")
        elif record.archive.ok and self._is_complete and not self._holder.item_may_yet_appear(record):
            self._unlisted.append((record.unique_code, identifier))

    def report(self) -> None:
        """No row changes for a missing item: the search index may only be behind."""
        self._result.count("items_without_row", sum(not has_row for has_row in self._has_row.values()))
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
        if missing := self._result.counters["items_missing"]:
            self._result.warn(f"The items of {missing:,} archived rows were not found. {_REMEDY}")

    def _ask_for(self, key: str) -> str:
        """What is wrong with an item that the listing lacks, if anything."""
        try:
            item = self._loop.call(partial(self._holder.item, self._session.ledger.get(key)))
        except RecordFault as failure:
            return f"is not in the listing, and could not be read ({failure})"
        return "" if item else "does not exist"
