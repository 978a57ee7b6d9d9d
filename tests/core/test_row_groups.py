"""The counts that a writer keeps as rows change, so that a run need not read the ledger twice."""

from datetime import date

from gr_pipeline.domain.record import State
from gr_pipeline.domain.tally import RowGroups, Tally
from gr_pipeline.storage.ledger import Ledger
from gr_pipeline.storage.ledger_writer import LedgerWriter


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
    assert Tally(ledger).records == 5
    assert vars(Tally(writer.groups)) == vars(Tally(ledger))
