"""The monthly crawl: complete, resumable, and touching nothing but the ledger."""

from datetime import date

import pytest

from gr_pipeline.ledger.crawl_state import Lifecycle
from gr_pipeline.ledger.record import State
from gr_pipeline.sources.maharashtra.source import base_key
from tests.support.recorded import serve_complete_departments
from tests.support.rows import kinds


def codes(documents):
    return {document.code for document in documents}


@pytest.mark.slow
def test_on_the_recorded_pages_it_finds_exactly_their_records_and_then_moves_one_date(me):
    rows = serve_complete_departments(me)
    assert me.monthly().status == "ok"
    first = me.records
    expected = {base_key(row["raw_code"], row["url"]): code for code in rows for row in rows[code]}
    assert {key: record.department_code for key, record in first.items()} == expected
    assert {(record.state, record.first_seen_run_type) for record in first.values()} == {
        (State.FETCHED, "monthly")
    }
    me.wait(days=31)
    assert me.monthly().status == "ok"
    assert me.records == {
        key: row.with_changes(last_seen_crawl_date=me.clock.today()) for key, row in first.items()
    }
    assert me.box.portal.count("pdf") == me.box.wayback.count() == me.box.archive.count() == 0
    assert me.changes == []


def test_monthly_moves_only_the_last_seen_date_and_daily_never_does(me):
    (gr,) = me.publish(1)
    me.monthly()
    before = me.record(gr)
    me.wait(days=31)
    me.daily()
    assert me.record(gr) == before
    me.monthly()
    assert me.record(gr) == before.with_changes(last_seen_crawl_date=me.clock.today())
    assert me.box.portal.count("pdf") == me.box.wayback.count() == me.box.archive.count() == 0


def test_a_cut_crawl_resumes_near_where_it_stopped(me):
    documents = me.publish(120)
    cut = me.monthly(limit=85)
    progress = me.state.departments["mahfin"].monthly
    assert (cut.status, progress.status, progress.last_page, progress.total) == (
        "ok",
        Lifecycle.CANCELLED,
        8,
        120,
    )
    assert (me.state.monthly_completed_on, me.state.departments["mahfin"].total_records) == (None, None)
    assert me.monthly().counters["crawl_pages"] == 1 + 2 + 4  # the first, the overlap, the rest
    assert me.records.keys() == codes(documents)
    assert me.state.monthly_completed_on == me.clock.today()


def test_restart_reads_every_page_again(me):
    me.publish(50)
    me.monthly(limit=45)
    assert me.monthly(restart=True).counters["crawl_pages"] == 5


@pytest.mark.parametrize("change", ["35 withdrawn", "35 published"])
def test_rows_that_shifted_between_two_runs_are_not_missed(me, change):
    documents = me.publish(100)
    me.monthly(limit=85)
    if change == "35 withdrawn":
        for gr in documents[:35]:
            me.box.portal.withdraw(gr)
    else:
        documents += me.publish(35, newest=date(2026, 4, 1), seed=1)
    result = me.monthly()
    assert me.records.keys() == codes(documents)
    assert "moved during the crawl" in result.warnings[0]
    assert me.state.departments["mahfin"].monthly.status is Lifecycle.COMPLETED


def test_rows_that_move_up_during_a_crawl_are_not_missed(me):
    documents, portal = me.publish(100), me.box.portal
    portal.on(
        "listing", lambda _: portal.count("listing") == 12 and [portal.unlist(gr) for gr in documents[:13]]
    )
    assert "moved during the crawl" in me.monthly().warnings[0]
    assert me.records.keys() == codes(documents)


def test_one_failing_department_stops_no_other_and_alone_is_resumed(me):
    documents = me.publish(33, departments=("05", "07", "09"))
    me.env["GR_PAGE_TRIES"] = "1"
    me.box.portal.withheld.add("07")
    result = me.monthly()
    assert (result.exit_code, kinds(result)) == (3, ["listing_withheld"])
    assert [row["status"] for row in result.tables["departments"]] == ["COMPLETED", "ERROR", "COMPLETED"]
    assert (me.state.run.status, me.state.monthly_completed_on) == (Lifecycle.ERROR, None)
    me.box.portal.withheld.clear()
    assert me.monthly().counters["crawl_pages"] == 2
    assert me.records.keys() == codes(documents)


def test_a_department_that_always_fails_does_not_freeze_the_others(me):
    me.publish(12, departments=("05", "07"))
    me.env["GR_PAGE_TRIES"] = "1"
    me.box.portal.withheld.add("07")
    me.monthly()
    (late,) = me.publish(1, newest=date(2020, 1, 1))
    me.wait(days=28)
    me.monthly()
    assert late.code in me.records


def test_one_department_can_be_crawled_again_on_request(me):
    me.publish(30, departments=("05", "07"))
    assert [me.monthly(departments=("mahfin",)).counters["crawl_pages"] for _ in range(2)] == [2, 2]
    assert me.state.monthly_completed_on is None


def test_if_due_does_nothing_until_the_next_month(me):
    me.publish(3)
    assert me.monthly(if_due=True).counters["crawl_new"] == 3
    requests, before = me.box.portal.count(), me.files()
    assert (me.monthly(if_due=True).exit_code, me.box.portal.count(), me.files()) == (0, requests, before)
    me.wait(days=31)
    assert me.monthly(if_due=True).counters["crawl_pages"] == 1


def test_daily_catches_up_from_the_total_that_monthly_stored(me):
    me.publish(60)
    me.monthly()
    (late,) = me.publish(1, newest=date(2026, 2, 24), seed=1)
    me.daily()
    assert me.record(late).item_has_document
