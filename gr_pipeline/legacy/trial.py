"""The GRs on which a move tries its first real uploads, and where to look at them afterwards."""

from collections.abc import Iterator
from datetime import date
from itertools import islice

from gr_pipeline.domain.due import Due
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Table
from gr_pipeline.domain.transitions import has_inherited_failure
from gr_pipeline.holders.archive_org import ItemHolder
from gr_pipeline.runtime.context import Context
from gr_pipeline.runtime.session import Session
from gr_pipeline.storage.ledger import Ledger

TRIAL_SIZE = 5


def choose_for_trial(session: Session, earlier: list[str]) -> list[str]:
    """GRs without an item: those without a capture first, then the untried, then the newest.

    Items that an `earlier`, unfinished trial made count toward the five, so repeating it makes no extra ones.
    """
    due, made, ranked = Due("weekly", session.now()), [], []
    for record in session.ledger:
        session.checkpoint()
        may_have_item = record.item_has_document or record.archive.fault == "service"  # a reply may be lost
        if record.unique_code in earlier and may_have_item:
            made.append(record.unique_code)
        elif _could_get_an_item(record, due):
            rank = not record.wayback.ok, record.download.status != "failed", record.gr_date or date.min
            ranked.append((rank, record.unique_code))
    # The listing that `adopt` reads can lag behind, so each item is asked for by name.
    holder = ItemHolder(session)
    best_first = session.ledger.records(code for _, code in sorted(ranked, reverse=True))
    absent = (record.unique_code for record in best_first if holder.item(record) is None)
    return [*made, *islice(absent, TRIAL_SIZE - len(made))]


def records_of(context: Context, codes: list[str]) -> Iterator[GRInfo]:
    return (record for record in Ledger(context.workspace.ledger) if record.unique_code in codes)


def trial_links(context: Context, codes: list[str]) -> Table:
    """One row for each link, so that none is broken to fit a terminal."""
    return [
        {"unique_code": record.unique_code, "link": link}
        for record in records_of(context, codes)
        for link in (record.archive.ok and record.archive.url, record.wayback.ok and record.wayback.url)
        if link
    ]


def _could_get_an_item(record: GRInfo, due: Due) -> bool:
    if record.archive.ok or record.archive.identifier or has_inherited_failure(record):
        return False
    return (record.download.ok or due.download(record)) and due.may_try(record, "archive")
