"""`status --check` fails for any stretch of days that no crawl has covered."""

from datetime import UTC, date, datetime

import pytest

from gr_pipeline.ledger.selection import Selection
from gr_pipeline.reading.status import Status
from gr_pipeline.stages.requeue import Requeue
from tests.support.rows import kinds, row_of

START = datetime(2026, 4, 1, 6, tzinfo=UTC)
BOTH = ("05", "07")


@pytest.fixture(autouse=True)
def _first_of_april(me):
    me.clock.ahead = START - me.clock.now()
    me.env["GR_PAGE_TRIES"] = "1"


def crawl(me, **options):
    return me.run("daily", "gr-site", limit=0, **options)


def days_pass(me, days, departments=BOTH, a_day=2):
    documents = []
    for _ in range(days):
        me.wait(days=1)
        today = me.context().today()
        documents += me.publish(a_day, departments=departments, newest=today, per_day=a_day, seed=today.day)
    return documents


def gaps(me):
    errors = Status(me.context()).run(check=True).errors
    messages = [error.message for error in errors if error.kind == "days_uncovered"]
    return [message.removeprefix("No crawl has covered ").partition(". ")[0] for message in messages]


@pytest.fixture
def missed(me):
    """The front list alone, and no run for 12 days."""
    me.env["GR_FRONT_LIST_ONLY"] = "1"
    days_pass(me, 1)
    assert crawl(me).status == "ok"
    documents = days_pass(me, 12)
    result = crawl(me)
    assert (result.status, kinds(result)) == ("partial", ["days_uncovered"])
    return [gr for gr in documents if gr.code not in me.records]


def test_the_alarm_names_the_days_until_a_monthly_crawl_has_read_them(me, missed):
    assert {gr.date for gr in missed} == {date(2026, 4, day) for day in range(3, 7)}
    days_pass(me, 1)
    assert crawl(me).status == me.monthly().status == "ok"
    assert gaps(me) == ["2026-04-02 to 2026-04-06 for all departments"]
    me.unset("GR_FRONT_LIST_ONLY")
    me.monthly(departments=("mahfin",))
    assert gaps(me) == ["2026-04-02 to 2026-04-06 for mahadmin"]
    me.monthly()
    assert (gaps(me), all(gr.code in me.records for gr in missed)) == ([], True)


def test_the_operator_may_accept_the_gap(me, missed):
    assert me.type("requeue", "--error", "days_uncovered", "--state", "FETCHED").code == 2
    assert me.type("requeue", "--error", "days_uncovered", "--dry-run").code == 0
    Requeue(me.context()).run(Selection(("mahfin",), error="days_uncovered"))
    assert gaps(me) == ["2026-04-02 to 2026-04-06 for mahadmin"]
    assert Requeue(me.context()).run(Selection(error="days_uncovered")).counters["gaps_accepted"] == 1
    assert (crawl(me).status, gaps(me)) == ("ok", [])


@pytest.mark.parametrize(("front_list_only", "days"), [("1", 7), ("", 20)])
def test_a_pause_that_the_next_crawl_reaches_over_is_no_gap(me, front_list_only, days):
    me.env["GR_FRONT_LIST_ONLY"] = front_list_only
    days_pass(me, 1)
    crawl(me)
    documents = days_pass(me, days)
    assert (crawl(me).status, gaps(me)) == ("ok", [])
    assert all(gr.code in me.records for gr in documents)


def test_the_front_list_stands_in_for_a_failing_department_only_for_a_week(me):
    days_pass(me, 12)
    me.monthly()
    me.box.portal.withheld.add("05")
    days_pass(me, 4)
    assert (kinds(crawl(me)), gaps(me)) == (["listing_withheld"], [])
    documents = days_pass(me, 12)
    crawl(me)
    assert gaps(me) == ["2026-04-17 to 2026-04-21 for mahfin"]
    me.box.portal.withheld.clear()
    assert (crawl(me).status, gaps(me)) == ("ok", [])
    assert all(gr.code in me.records for gr in documents)


def test_three_days_without_a_readable_portal_ring_until_it_is_read(me):
    days_pass(me, 1)
    crawl(me)
    me.box.portal.fail("listing", 503, times=None)
    for expected in ([], [], ["2026-04-02 to 2026-04-05 for all departments"]):
        days_pass(me, 1)
        crawl(me)
        assert gaps(me) == expected
    me.box.clear_faults()
    assert (crawl(me).status, gaps(me)) == ("ok", [])


def test_a_department_that_is_not_asked_for_raises_no_alarm(me):
    for _ in range(2):
        days_pass(me, 4)
        crawl(me, departments=("mahfin",))
    assert gaps(me) == []


def test_a_catch_up_that_gave_up_rings_until_monthly(me, monkeypatch):
    monkeypatch.setattr("gr_pipeline.stages.crawl.reader.MOST_CATCH_UP_PAGES", 1)
    me.put(*map(row_of, me.publish(40)))
    crawl(me)
    me.wait(days=1)
    (old,) = me.publish(1, newest=date(2020, 1, 1), seed=1)
    crawl(me)
    crawl(me)
    assert gaps(me) == ["2026-04-01 to 2026-04-02 for mahfin"]
    me.monthly()
    assert (gaps(me), old.code in me.records) == ([], True)


@pytest.mark.parametrize(
    ("front_list_only", "expected"),
    [("1", "2026-03-02 to 2026-04-08 for all departments"), ("", "2026-03-02 to 2026-04-08 for mahadmin")],
)
def test_a_first_run_must_reach_back_to_an_inherited_ledger(me, front_list_only, expected):
    me.env["GR_FRONT_LIST_ONLY"] = front_list_only
    me.put(*map(row_of, me.publish(3)))
    days_pass(me, 15, a_day=4)
    crawl(me)
    assert gaps(me) == [expected]


def test_a_clock_that_was_ahead_hides_no_gap(me):
    me.env["GR_FRONT_LIST_ONLY"] = "1"
    days_pass(me, 1)
    me.wait(days=400)
    crawl(me)
    me.wait(days=-400)
    days_pass(me, 12)
    crawl(me)
    assert gaps(me) == ["2026-04-02 to 2026-04-06 for all departments"]
