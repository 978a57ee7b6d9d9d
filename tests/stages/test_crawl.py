"""The daily crawl: where it stops, and which pages it believes."""

import threading
from datetime import date, timedelta
from itertools import pairwise

import pytest

from gr_pipeline.ledger.crawl_state import Lifecycle
from gr_pipeline.net.pacing import Pacer
from tests.net.clocks import PacingClock
from tests.stand_ins import Document, Reply, made_up_documents, replies
from tests.support.rows import kinds, row_of

LATER = date(2026, 3, 20)


@pytest.fixture
def crawler(me):
    """Crawls, and downloads nothing."""
    return lambda **options: me.run("daily", "gr-site", limit=0, **options)


def codes(documents):
    return {document.code for document in documents}


def turning_page(number):
    """Matches the request for a department's page, and not the visit that leads to it."""
    return lambda request: (
        request.form.get("ctl00$SitePH$ucPaging$txtPageNo") == str(number)
        or (request.form.get("__EVENTTARGET", "").endswith("lnkNext"))
    )


@pytest.mark.parametrize("dropdown", ["lazy", "immediate"])
@pytest.mark.parametrize("go_applies_filter", [True, False])
@pytest.mark.parametrize("pager_on_single_page", [True, False])
def test_long_short_and_empty_departments_are_read_however_the_portal_behaves(
    me, crawler, dropdown, go_applies_filter, pager_on_single_page
):
    portal = me.box.portal
    documents = me.publish(11) + me.publish(3, departments=("07",))
    portal.departments["29"] = "Home Department"
    portal.dropdown, portal.go_applies_filter = dropdown, go_applies_filter
    portal.pager_on_single_page = pager_on_single_page
    assert crawler().status == "ok"
    assert me.records.keys() == codes(documents)
    assert {code: state.total_records for code, state in me.state.departments.items()} == {
        "mahfin": 11,
        "mahadmin": 3,
        "mahhome": 0,
    }
    assert portal.violations == []


def test_a_first_visit_reads_seven_days_back(me, crawler):
    documents = me.publish(80, per_day=3)
    crawler()
    assert me.records.keys() == codes(
        gr for gr in documents if gr.date >= date(2026, 3, 2) - timedelta(days=7)
    )


def test_the_crawl_stops_after_the_first_page_with_a_known_code(me, crawler):
    documents = me.publish(50)
    me.put(row_of(documents[14]))
    assert crawler().counters["crawl_pages"] == 2
    assert me.records.keys() == codes(documents[:20])


def test_a_back_dated_gr_is_caught_up_unless_that_is_turned_off(me, crawler):
    me.put(*map(row_of, me.publish(60)))
    crawler()
    (first,) = me.publish(1, newest=date(2026, 2, 24), seed=1)
    assert crawler().counters["crawl_pages"] == 4
    (second,) = me.publish(1, newest=date(2026, 2, 24), seed=2)
    assert crawler(catch_up=False).counters["crawl_pages"] == 1
    assert (first.code in me.records, second.code in me.records) == (True, False)


def test_the_catch_up_gives_up_after_30_more_pages_and_says_so(me, crawler):
    me.put(*map(row_of, me.publish(340)))
    crawler()
    me.publish(1, newest=date(2020, 1, 1), seed=1)
    result = crawler()
    assert (result.status, result.counters["crawl_pages"]) == ("ok", 31)
    assert "monthly crawl will bring the rest" in result.warnings[0]
    assert crawler().counters["crawl_pages"] == 1


BAD_PAGES = {
    "server error": replies.ASPNET_ERROR,
    "server error with 200": replies.aspnet_error(status=200),
    "cut off": replies.CUT_OFF_PAGE,
    "blank": replies.BLANK_PAGE,
    "other site": replies.ANGULAR_SITE,
    "dropped": Reply.dropped(),
    "too many requests": replies.too_many_requests(1),
    "wrong page": Reply.edited(lambda page: page.replace(b'lblCurrentPageNo">2', b'lblCurrentPageNo">1')),
}


@pytest.mark.parametrize("bad", BAD_PAGES)
def test_a_bad_page_in_mid_crawl_is_not_the_end(me, crawler, bad):
    documents = me.publish(11) + me.publish(11, departments=("07",), newest=LATER)
    me.box.portal.fail("listing", BAD_PAGES[bad], when=turning_page(2))
    assert crawler(departments=("mahfin",)).status == "ok"
    assert me.records.keys() == codes(documents[:11])
    assert me.state.departments["mahfin"].daily.failed == 1


def test_a_session_that_turns_marathi_is_begun_again(me, crawler):
    documents = me.publish(25)
    portal = me.box.portal
    portal.on("listing", lambda _: portal.count("listing") == 9 and portal.forget_sessions())
    assert crawler().status == "ok"
    assert {record.title for record in me.records.values()} == {gr.title for gr in documents}
    assert me.state.departments["mahfin"].daily.failed == 1


def test_a_page_that_keeps_failing_is_reported_and_leaves_no_gap(me, crawler):
    me.put(*map(row_of, me.publish(5)))
    new = me.publish(35, newest=LATER, per_day=2, seed=1)
    me.publish(11, departments=("07",), newest=date(2026, 4, 20))
    me.env["GR_PAGE_TRIES"] = "2"
    me.box.portal.fail("listing", replies.POOL_TIMEOUT, times=2, when=turning_page(2))
    result = crawler(departments=("mahfin",))
    state = me.state.departments["mahfin"]
    assert (result.exit_code, kinds(result)) == (3, ["http_500"])
    assert (state.daily.status, state.daily.last_page, state.total_records) == (Lifecycle.ERROR, 1, None)
    assert crawler().status == "ok"
    assert codes(new) <= me.records.keys()


def test_a_withheld_listing_ends_partial_and_the_front_list_is_read_whole(me, crawler):
    documents = me.publish(36, departments=("05", "07"))
    me.box.portal.withheld.add("05")
    result = crawler()
    assert (result.status, kinds(result), result.errors[0].subject) == (
        "partial",
        ["listing_withheld"],
        "mahfin",
    )
    assert me.records.keys() == codes(documents)
    assert me.record(documents[0]).department_code == "mahfin"
    assert me.box.portal.violations == []


def test_front_list_only_never_chooses_a_department_and_skips_monthly(me, crawler):
    documents = me.publish(25, departments=("05", "07"))
    me.env["GR_FRONT_LIST_ONLY"] = "1"
    assert crawler().status == me.monthly().status == "ok"
    assert me.records.keys() == codes(documents)
    assert not any(request.form.get("ctl00$SitePH$ddlDepartmentType") for request in me.box.portal.requests)
    assert "monthly is skipped" in me.workspace.readme.read_text()


def test_rows_from_the_front_list_do_not_stop_the_next_crawl(me, crawler):
    me.put(*map(row_of, me.publish(5)))
    new = me.publish(30, newest=LATER, per_day=2, seed=1)
    me.env["GR_FRONT_LIST_ONLY"] = "1"
    crawler()
    assert not codes(new) <= me.records.keys()
    me.unset("GR_FRONT_LIST_ONLY")
    crawler()
    assert codes(new) <= me.records.keys()


def test_an_empty_listing_is_a_failure_if_the_department_had_rows(me, crawler):
    gr, *_ = me.publish(1) + me.publish(12, departments=("07",))
    crawler()
    me.box.portal.unlist(gr)
    result = crawler()
    assert (result.status, kinds(result)) == ("partial", ["listing_empty"])


def test_a_fall_in_total_records_is_a_warning(me, crawler):
    documents = me.publish(3)
    crawler()
    me.box.portal.withdraw(documents[1])
    assert "fell from 3 to 2" in crawler().warnings[0]


def test_an_unknown_department_gets_a_code_and_a_warning(me, crawler):
    me.publish(12)
    me.box.portal.departments["77"] = "Department of Kites"
    me.box.portal.publish(*(documents := made_up_documents(2, departments=("77",))))
    assert "mahdept77" in crawler().warnings[0]
    assert me.record(documents[0]).department_code == "mahdept77"


def test_two_documents_under_one_code_both_get_a_record(me, crawler):
    (gr,) = me.publish(1)
    me.box.portal.publish(Document("05", f"{gr.code}..", "Another matter", gr.date))
    crawler()
    assert sorted(record.title for record in me.records.values()) == ["Another matter", gr.title]


def test_a_dead_portal_is_partial_and_the_other_stages_still_run(me):
    (gr,) = me.publish(1)
    me.run("daily", "gr-site")
    me.box.portal.fail("listing", 503, times=None)
    result = me.daily()
    assert (result.exit_code, kinds(result)) == (3, ["portal_unreadable"])
    assert me.record(gr).item_has_document
    assert list(me.state.failing_since) == ["crawl"]


def test_a_slow_page_times_out_and_a_huge_one_is_refused(me, crawler):
    me.publish(1)
    me.env |= {"GR_TIMEOUT_SECONDS": "0.1", "GR_PAGE_TRIES": "1"}
    me.box.portal.fail("listing", Reply.slow(600))
    assert "timeout" in crawler().errors[0].message
    me.unset("GR_TIMEOUT_SECONDS")
    me.box.clear_faults()
    me.box.portal.fail("listing", Reply.html(" " * 10_000_001), times=None)
    assert "limit of 10 MB" in crawler().errors[0].message


def test_departments_share_one_rate_limit_and_three_connections(me, crawler, monkeypatch):
    me.publish(12, departments=("05", "07", "09", "11", "12", "14"))
    me.env["GR_PACE"], portal, clock = "1", me.box.portal, PacingClock(monkeypatch)
    turns, take_turn, three = [], Pacer._take_turn, threading.Barrier(3)
    monkeypatch.setattr(Pacer, "_take_turn", lambda pacer, now: (turns.append(now), take_turn(pacer, now)))
    portal.on("listing", lambda it: it.form.get("__EVENTTARGET", "").endswith("Type") and three.wait(120))
    assert (crawler().status, three.broken, portal.peak_concurrency) == ("ok", False, 3)
    assert clock.now >= len(turns) - 1 == portal.count() - 1
    assert min(later - earlier for earlier, later in pairwise(turns)) >= 1
    assert {request.headers["user-agent"].split("/")[0] for request in portal.requests} == {"gr-pipeline"}
