"""Wayback refuses a second capture of one address in a day, so none is asked for."""

import shutil
from datetime import timedelta

import pytest

from tests.support.syncing import sync


@pytest.fixture
def gr(me):
    me.wait(seconds=(timedelta(days=1, hours=6 - me.clock.now().hour)).total_seconds())  # far from midnight
    me.box.wayback.cdx_lag = True
    (document,) = me.publish(1)
    me.run("daily", "gr-site")
    return document


def test_a_submit_whose_reply_was_lost_is_not_repeated_that_day(me, gr):
    me.box.wayback.fail("save", 523, applied=True)
    me.daily(), me.weekly()
    assert (me.box.wayback.count("save"), me.box.wayback.limits_broken) == (1, {})
    me.wait(days=1)
    me.box.wayback.cdx_lag = False
    me.daily()
    assert me.record(gr).wayback.ok


def test_a_job_knows_of_the_submits_of_one_whose_commit_never_reached_main(me, gr):
    published = me.record(gr)
    me.run("daily", "wayback")
    sync(me, ledger=False)
    shutil.rmtree(me.workspace.lfs)
    me.put(published)
    assert me.run("weekly", "wayback").counters["wayback_deferred"] == 1
    assert me.box.wayback.count("save") == 1


def test_a_submit_that_was_not_carried_out_may_be_repeated_at_once(me, gr):
    me.box.wayback.fail("save", 503)
    me.daily(), me.weekly()
    assert me.record(gr).wayback.ok


def test_two_grs_with_one_address_share_one_capture(me, gr):
    me.put(me.record(gr).with_changes(unique_code="202603020000000105"))
    me.daily()
    me.wait(days=1)
    me.box.wayback.cdx_lag = False
    me.daily()
    assert [record.wayback.ok for record in me.records.values()] == [True, True]
    assert (me.box.wayback.count("save"), me.box.wayback.limits_broken) == (1, {})
