"""A stored date in the future is reported, and silences neither a schedule nor an alarm."""

from datetime import timedelta

import pytest

from gr_pipeline.files import write_document
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.record import Download
from gr_pipeline.ledger.remote import Capture
from gr_pipeline.ledger.versions import first_version, versions_of
from gr_pipeline.reading.status import Status
from gr_pipeline.run.validate import Validate
from gr_pipeline.workspace.run_files import RunFiles
from tests.support.rows import LONG_AGO, kinds, new_row

TEN_YEARS = 3653


def monthly_in_the_future(me, **options):
    me.wait(days=TEN_YEARS)
    assert me.monthly(**options).status == "ok"
    me.wait(days=-TEN_YEARS)


def check(me):
    return Status(me.context()).run(check=True)


@pytest.fixture
def misled(me):
    """One sound monthly run, and one with the clock ahead that finds a GR."""
    me.publish(2)
    me.monthly()
    me.publish(1, seed=1)
    monthly_in_the_future(me)
    return me


def test_it_is_reported_until_a_run_corrects_it(misled):
    assert kinds(check(misled)) == ["future_date"]
    assert "in the future" in Validate(misled.context()).run().warnings[0]
    assert "in the future" in misled.run("daily", "gr-site").warnings[0]
    result = check(misled)
    assert (result.errors, len(result.warnings)) == ([], 1)
    assert result.warnings[0].startswith("1 records have a first_seen_crawl_date in the future")


def test_monthly_is_still_due_and_corrects_the_rows(misled):
    result, today = misled.monthly(if_due=True), misled.clock.today()
    assert (result.counters["crawl_pages"], misled.state.monthly_completed_on) == (1, today)
    assert sum(row.last_seen_crawl_date == today for row in misled.records.values()) == 2
    assert RunFiles.all(misled.workspace)[0].run_id == result.run_id
    assert (misled.monthly(if_due=True).run_id, Validate(misled.context()).run().status) == (None, "ok")


def test_both_alarms_still_ring(misled):
    misled.run("daily", "gr-site")
    misled.wait(days=46)
    assert kinds(check(misled)) == ["no_new_gr", "no_monthly"]


def test_the_alarms_ring_even_if_the_very_first_run_was_ahead(me):
    me.publish(1)
    monthly_in_the_future(me)
    state = me.state
    state.failing_since["wayback"] = me.clock.now() + timedelta(days=TEN_YEARS)
    write_document(me.workspace.crawl_state, state)
    me.run("daily", "gr-site")
    me.wait(days=46)
    assert kinds(check(me)) == ["no_new_gr", "no_monthly", "stage_failing"]


def test_a_crawl_that_was_begun_in_the_future_starts_again(me):
    me.publish(4, departments=("05", "19"))
    monthly_in_the_future(me, departments=("mahfin",))
    assert me.monthly().counters["crawl_pages"] == 2


def test_a_cut_daily_run_after_it_leaves_no_gap(misled):
    documents = misled.publish(25, seed=2, newest=misled.clock.today())
    misled.run("daily", "gr-site", limit=12, catch_up=False)
    settled = misled.state.departments["mahfin"].settled_at
    assert settled <= misled.clock.now()
    misled.run("daily", "gr-site", catch_up=False)
    assert {document.code for document in documents} <= misled.records.keys()


def test_a_clock_that_is_minutes_ahead_is_no_news(me):
    me.publish(1)
    me.wait(minutes=10)
    me.monthly()
    me.wait(minutes=-10)
    assert (check(me).errors, check(me).warnings) == ([], [])


def test_rows_that_were_made_in_the_future_stop_a_daily_crawl_like_any_other(me):
    me.publish(30)
    monthly_in_the_future(me)
    assert me.run("daily", "gr-site", limit=1).counters["crawl_pages"] == 1


def test_a_verified_capture_stays_with_its_version_though_its_time_is_in_the_future():
    future, row = LONG_AGO + timedelta(days=TEN_YEARS), new_row()
    first, second = (Download(path=f"{it}.pdf", sha256=it * 64, url=row.source_url) for it in "ab")
    capture = Capture("20260302000000", row.source_url, status="200").for_ledger("https://wayback.invalid")
    row = transitions.captured(transitions.downloaded(row, first, future), capture, future)
    row = first_version(row).with_copy("wayback", capture.url, LONG_AGO)
    row = transitions.later_version(row, row.source_url, second, LONG_AGO + timedelta(days=5))
    assert [version.capture.ok for version in versions_of(row)] == [True, False]
