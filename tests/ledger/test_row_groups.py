"""The counts that a writer keeps as rows change, so that a run need not read the ledger twice."""

from datetime import date

import pytest

from gr_pipeline.errors import RecordFault
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.holders import ENTRY_OF
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import STAGES, ItemFile, Revision, State
from gr_pipeline.ledger.tally import RowGroups, Tally
from gr_pipeline.ledger.writer import LedgerWriter
from tests.support.rows import CAPTURE, LONG_AGO, PDF, new_row


def test_the_kept_counts_equal_those_of_a_fresh_reading(me):
    me.publish(4)
    me.daily()
    ledger = Ledger(me.workspace.ledger)
    writer = LedgerWriter(ledger, groups=RowGroups())
    first, second, *_ = writer
    writer.put(first.with_changes(state=State.FETCHED, first_seen_crawl_date=date(2099, 1, 1)))
    writer.put(first.with_changes(lfs_path=None))
    writer.put(second.with_changes(unique_code="undated", gr_date=None))
    writer.put(second.with_changes(unique_code="undated"))
    writer.rename(second.unique_code, second.with_changes(unique_code="renamed"))
    writer.save()
    assert Tally(RowGroups(ledger)).records == 5
    assert vars(Tally(writer.groups)) == vars(Tally(RowGroups(ledger)))


def archived_row():
    pdf = PDF.with_changes(status="success", on_hub=True, tried_at=LONG_AGO)
    row = transitions.captured(transitions.downloaded(new_row(), pdf, LONG_AGO), CAPTURE, LONG_AGO)
    return transitions.archived(row, identifier="a", url="b", files=[FILE], wayback_url="", at=LONG_AGO)


def failed_row(stage):
    row = new_row() if stage == "download" else transitions.downloaded(new_row(), PDF, LONG_AGO)
    for _ in range(2):
        row = transitions.failed(row, stage, RecordFault("http_404"), LONG_AGO)
    return row


def pair(row, part="", **changes):
    if part:
        changes = {part: getattr(row, part).with_changes(**changes)}
    return row, row.with_changes(**changes)


DAY, FILE = LONG_AGO.date(), ItemFile(name="1.pdf", sha256=PDF.sha256)
LATER_VERSION = Revision(url="a", seen_on=DAY, download=PDF.with_changes(status="success", sha256="b" * 64))
UNSYNCED = transitions.downloaded(new_row(), PDF, LONG_AGO)
PAIRS = {
    "state": pair(new_row(), state=State.DOWNLOAD_FAILED),
    "first seen": pair(new_row(), first_seen_crawl_date=date(2020, 1, 1)),
    "lfs_path": pair(archived_row(), lfs_path=None),
    "file_type": pair(new_row().with_changes(source="ckan"), file_type="csv"),
    "on_hub": pair(pair(archived_row(), "download", sha256=None)[1], "download", on_hub=None),
    "unsynced": pair(UNSYNCED, "download", source="archive.org"),
    "has_document": pair(archived_row(), "archive", has_document=False),
    "revisions": pair(archived_row(), revisions=(LATER_VERSION,)),
}
for holder, entry in ENTRY_OF.items():
    PAIRS[f"{holder} verified"] = pair(archived_row(), "download", **{entry.proof: DAY})
for name in STAGES:
    PAIRS[f"{name} status"] = pair(failed_row(name), name, status="not_attempted")
    PAIRS[f"{name} refusals"] = pair(failed_row(name), name, refusals=1)
    PAIRS[f"{name} attempts"] = pair(failed_row(name), "attempt_counts", **{name: 1})


@pytest.mark.parametrize("difference", PAIRS)
def test_rows_that_count_differently_are_in_different_groups(difference):
    one, other = PAIRS[difference]
    assert vars(Tally(RowGroups([one]))) != vars(Tally(RowGroups([other])))
    assert [group.size for group in RowGroups([one, other, other])] == [1, 2]
