"""The monitor hears of each whole daily run, and nobody else learns its address."""

import logging

import pytest

from gr_pipeline.errors import WorkspaceError
from tests.support.monitor import Monitor
from tests.support.prefect_runs import files_with_keys


@pytest.fixture
def monitor(me):
    me.publish(1, newest=me.clock.today())
    with Monitor() as monitor:
        me.env["GR_HEARTBEAT_URL"] = monitor.address
        yield monitor


def test_only_a_whole_daily_run_is_reported(me, monitor):
    me.daily(dry_run=True), me.run("daily", "gr-site"), me.weekly()
    assert monitor.heard == []
    assert (me.daily().warnings, monitor.heard) == ([], ["good"])


def test_a_partial_run_a_locked_ledger_and_a_quiet_archive_are_each_a_failure(me, monitor):
    me.box.portal.fail("listing", 503, times=None)
    me.daily()
    me.box.clear_faults()
    with me.workspace.lock.held_by("another"), pytest.raises(WorkspaceError):
        me.daily()
    me.daily()
    me.unset("GR_HF_REPO")
    me.wait(days=8)
    quiet = me.daily()
    assert (quiet.status, "No new GR" in quiet.warnings[-1]) == ("ok", True)
    assert monitor.heard == ["fail", "fail", "good", "fail"]


def test_a_monitor_that_is_down_is_tried_again_and_only_warns_without_its_address(me, monitor, caplog):
    caplog.set_level(logging.DEBUG)
    monitor.fail("good", 503, times=None)
    typed = me.type("daily", "--no-prefect")
    assert (typed.code, "Check GR_HEARTBEAT_URL" in typed.err, monitor.count() > 1) == (0, True, True)
    assert monitor.TOKEN not in typed.out + typed.err + caplog.text
    assert files_with_keys(me.root, [monitor.TOKEN]) == []
    assert me.type("heartbeat", "--json").json["errors"][0]["kind"] == "heartbeat_failed"


@pytest.mark.parametrize("ending", ["/", "?create=1", "/?create=1"])
def test_fail_goes_after_the_path(me, monitor, ending):
    me.env["GR_HEARTBEAT_URL"] += ending
    assert (me.type("heartbeat", "--failed").code, monitor.heard) == (0, ["fail"])


@pytest.mark.parametrize("start", ["127.0.0.1/", "http://127.0.0.1:", "http://127.0.0.1:1/a b"])
def test_a_malformed_address_is_refused_without_being_quoted(me, start):
    me.env["GR_HEARTBEAT_URL"] = start + Monitor.TOKEN
    typed = me.type("heartbeat")
    assert (typed.code, "GR_HEARTBEAT_URL" in typed.err, Monitor.TOKEN in typed.err) == (2, True, False)
