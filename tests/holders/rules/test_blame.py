"""A failure is a GR's own only on the word of a witness, at any count."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from gr_pipeline.errors import RecordFault
from gr_pipeline.ledger.due import is_recent
from gr_pipeline.ledger.record import State
from gr_pipeline.run.blame import Blame, Success, is_never_own, is_witness
from tests.holders.rules.days import alarms, day, publish_today, verified
from tests.stand_ins import replies
from tests.support.rows import LONG_AGO, add_witness, item_of, kinds, new_row, row_of

NOW = LONG_AGO + timedelta(days=30)


def found(days_ago, run_type="daily", dated_before=0, code="1"):
    at = NOW - timedelta(days=days_ago)
    row = new_row(code, at.date() - timedelta(days=dated_before), run_type)
    return row.with_changes(first_seen_crawl_date=at.date(), created_at_utc=at)


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (found(13, dated_before=900), True),
        (found(14), False),
        (found(13, "monthly", dated_before=14), True),
        (found(0, "monthly", dated_before=15), False),
        (found(0, "monthly").with_changes(gr_date=None), False),
    ],
)
def test_which_grs_are_recent(record, expected):
    assert is_recent(record, NOW) is expected


@pytest.mark.parametrize(
    ("failed", "witness", "worked", "expected"),
    [
        (found(20), found(25, code="2"), 0, True),
        (found(20), found(20), 0, False),  # itself
        (found(20), found(25, code="2"), -400, False),  # by a clock that was ahead
        (found(1), found(1, code="2"), 0, True),
        (found(1), found(0, code="2"), 0, True),
        (found(1), found(2, code="2"), 0, False),
        (found(1), found(0, "monthly", 900, code="2"), 0, False),
        (found(0), found(0.2, code="2"), 0.1, False),  # of an earlier run on the same day
        (found(-400), found(1, code="2"), 0, True),
    ],
)
def test_who_is_a_witness(failed, witness, worked, expected):
    assert is_witness(Success(witness, NOW - timedelta(days=worked)), failed, NOW) is expected


@pytest.mark.parametrize(
    ("days_ago", "code", "expected"),
    [(1, "not_a_pdf", True), (20, "not_a_pdf", False), (20, "foreign_host", True), (1, "http_404", False)],
)
def test_what_is_never_a_grs_own_fault(days_ago, code, expected):
    assert is_never_own(found(days_ago), code, NOW) is expected


def attempts(me, stage):
    return {record.attempts(stage) for record in me.records.values() if not record.result(stage).ok}


@pytest.mark.parametrize("a_day", [1, 2])
def test_dead_new_links_make_no_item_and_raise_the_alarm(me, a_day):
    publish_today(me, 1)
    day(me)
    dead = []
    for _ in range(3):
        dead += publish_today(me, a_day)
        for gr in dead:
            me.box.portal.set_file(gr, None)
        day(me)
    day(me, "weekly")
    assert (len(me.box.archive.items), attempts(me, "download"), alarms(me)) == (1, {0}, ["stage_failing"])
    for gr in dead:
        me.box.portal.set_file(gr, gr.content)
    day(me), day(me)
    assert (set(verified(me)), alarms(me)) == ({3}, [])


def test_a_lone_dead_link_gets_its_item_once_a_newer_gr_has_worked(me):
    (gr,) = publish_today(me, 1)
    me.box.portal.set_file(gr, None)
    day(me)
    assert not me.box.archive.items
    publish_today(me, 1)
    day(me)
    assert (list(item_of(me, gr).files), alarms(me)) == ([f"{gr.code}.json"], [])


def test_most_of_five_are_still_most_when_a_later_run_tries_only_them(me):
    for gr in publish_today(me, 5)[1:]:
        me.box.portal.set_file(gr, None)
    for mode in ("daily", "daily", "weekly"):
        assert "recent_failed" in kinds(me.run(mode))
    assert (len(me.box.archive.items), attempts(me, "download")) == (1, {0})


def test_a_gr_with_several_dead_addresses_is_one_failed_gr():
    session = SimpleNamespace(now=lambda: NOW)
    blame, dead = Blame(session, "download", None), found(0, code="dead")
    for code in "1234":
        list(blame.worked(found(0, code=code), used_service=True))
    for address in ("a.pdf", "b.pdf", "c.pdf"):
        list(blame.failed(address, dead, RecordFault("http_404")))
    assert [type(failure) for _, failure in blame.conclude()] == [RecordFault] * 3
    assert (blame.recent_failed, blame.recent_tried) == (1, 5)


def test_rejected_uploads_spend_no_attempt_and_raise_the_alarm(me):
    me.box.archive.fail("put", replies.S3_BAD_CONTENT, times=None)
    for _ in range(2):
        publish_today(me, 2)
        day(me)
    assert (attempts(me, "archive"), alarms(me)) == ({0}, ["stage_failing"])


def test_a_rejected_upload_is_the_grs_own_once_the_stage_has_worked_since(me):
    (gr,) = me.publish(1)
    me.box.archive.fail("put", replies.S3_BAD_CONTENT, times=None, when=lambda it: gr.code in it.path)
    day(me)
    me.wait(days=14)
    day(me, "weekly")
    assert me.record(gr).attempts("archive") == 0
    publish_today(me, 1)
    day(me), day(me, "weekly")
    assert me.record(gr).attempts("archive") == 1


def test_a_web_page_in_place_of_one_recent_pdf_raises_the_alarm_on_the_third_day(me):
    gr, _ = publish_today(me, 2)
    me.box.portal.set_file(gr, b"<html>Access denied</html>")
    assert [day(me) and alarms(me) for _ in range(3)] == [[], [], ["stage_failing"]]


def test_daily_takes_a_new_gr_that_monthly_found_first(me):
    (gr,) = publish_today(me, 1)
    me.monthly()
    day(me)
    assert me.record(gr).state is State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL


def test_captures_of_the_portals_outage_page_do_not_use_up_a_grs_chances(me):
    publish_today(me, 1)
    day(me), day(me)
    publish_today(me, 1)
    me.run("daily", "gr-site")
    me.box.portal.file_everywhere = b"<html>Temporarily offline</html>"
    for _ in range(7):
        me.run("daily", "wayback")
        me.wait(days=1)
    me.box.portal.file_everywhere = None
    day(me), day(me), day(me)
    assert verified(me) == [3, 3]


def test_an_inherited_gr_is_still_a_witness_once_backfill_has_fetched_it(me):
    add_witness(me)
    day(me, "backfill")
    (gr,) = me.publish(1)
    me.put(row_of(gr))
    me.box.portal.set_file(gr, None)
    me.run("weekly", "gr-site")
    assert me.record(gr).download.fault == "record"
