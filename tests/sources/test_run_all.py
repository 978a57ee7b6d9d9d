"""Several archives side by side."""

import json
import os
import signal
import threading
from contextlib import ExitStack
from itertools import pairwise

import pytest

from gr_pipeline.cli.dashboard import draw
from gr_pipeline.errors import Interrupted, RecordFault
from gr_pipeline.holders.clients import archive_org_client, wayback_client
from gr_pipeline.net.pacing import Pacer
from gr_pipeline.stages.run_all import RunAll
from tests.net.clocks import PacingClock
from tests.sources.sites import GovInfoSite
from tests.stand_ins import Reply, replies
from tests.stand_ins.api_site import KEY
from tests.support.archivist import Archivist
from tests.support.monitor import Monitor
from tests.support.prefect_runs import History, eventually, files_with_keys

URL = "https://portal.invalid/1.pdf"


@pytest.fixture
def bills(me, tmp_path, today):
    """A second archive, whose key is in its own `.env`, beside Maharashtra's."""
    me.publish(3)
    with GovInfoSite() as site:
        other = Archivist(tmp_path / "bills", me.box)
        other.workspace.config_file.write_text(site.config())
        (other.root / ".env").write_text(f"GOVINFO_API_KEY={KEY}\n")
        site.publish(4, today, days_apart=0)
        yield other, site


def statuses(printed):
    return [row["status"] for row in printed["tables"]["archives"]]


def test_archives_run_at_once_and_one_that_fails_stops_no_other(me, bills):
    other, site = bills
    both = threading.Barrier(2)
    me.box.portal.on("pdf", lambda _: me.box.portal.count("pdf") == 1 and both.wait(120))
    site.on("file", lambda _: site.count("file") == 1 and both.wait(120))
    typed = me.type("run-all", "nowhere", me.root, "bills", "./bills", "--no-prefect", "--json")
    assert (typed.code, statuses(typed.json), both.broken) == (3, ["failed", "ok", "ok"], False)
    assert [error["stage"] for error in typed.json["errors"]] == ["nowhere"]
    for archivist, stranger in ((me, other), (other, me)):
        (log,) = (path.read_text() for path in archivist.workspace.runs.glob("daily/*/run.log"))
        assert all(key in log for key in archivist.records)
        assert not any(key in log for key in stranger.records)
    assert sorted(me.box.archive.items) == [f"in.gov.maharashtra.gr.{key}" for key in sorted(me.records)]


def test_a_monitor_that_archives_share_hears_once_and_good_only_if_all_are(me, bills):
    other, site = bills
    with Monitor() as monitor:
        me.env["GR_HEARTBEAT_URL"] = monitor.address
        words = ("run-all", me.root, other.root, "--no-prefect")
        me.type(*words, "--dry-run"), me.type(*words, "--mode", "weekly")
        assert (me.type(*words).code, monitor.heard) == (0, ["good"])
        assert (me.type(*words, "nowhere").code, monitor.heard[1:]) == (3, ["fail"])
        site.fail("api", 403)
        assert (me.type(*words).code, monitor.heard[2:]) == (3, ["fail"])


def test_an_archive_that_has_gone_quiet_is_not_hidden_by_a_busy_one(me, bills):
    other, site = bills
    site.entries.clear()
    other.wait(days=-8)
    other.env["GOVINFO_API_KEY"] = KEY
    other.daily()
    with Monitor() as monitor:
        me.env["GR_HEARTBEAT_URL"] = monitor.address
        typed = me.type("run-all", me.root, other.root, "--no-prefect")
    assert (typed.code, "No new" in typed.err, monitor.heard) == (0, True, ["fail"])


def test_an_archives_own_monitor_outranks_that_of_the_folder_that_the_command_runs_in(me, bills, monkeypatch):
    other, _ = bills
    monkeypatch.chdir(me.root)
    with Monitor() as mine, Monitor() as its:
        (me.root / ".env").write_text(f"GR_HEARTBEAT_URL={mine.address}\n")
        (other.root / ".env").write_text(f"GR_HEARTBEAT_URL={its.address}\nGOVINFO_API_KEY=wrong\n")
        me.type("run-all", ".", other.root, "--no-prefect")
    assert (mine.heard, its.heard) == (["good"], ["fail"])


def test_archives_that_name_one_dataset_do_not_run(me, bills, tmp_path):
    (other, site), twin = bills, Archivist(tmp_path / "twin", me.box)
    words = ("run-all", me.root, twin.root, other.root, "--mode", "weekly", "--no-prefect", "--json")
    printed = me.type(*words).json
    assert statuses(printed) == ["failed", "failed", "ok"]
    assert f"name the same dataset, {me.box.hub.repo_id}" in printed["errors"][0]["message"]
    (twin.root / ".env").write_text("GR_HF_REPO=someone/twin\n")
    assert statuses(me.type(*words).json) == ["ok"] * 3
    other.workspace.config_file.write_text(site.config("hub", hub_repo="Someone/Twin"))
    assert statuses(me.type(*words).json) == ["ok", "failed", "failed"]


@pytest.fixture
def pair(me, tmp_path):
    """The contexts that run-all gives two archives, at the real pace."""
    os.environ |= me.env | {"GR_PACE": "1"}
    twin = Archivist(tmp_path / "twin", me.box)
    (twin.root / ".env").write_text("GR_HF_REPO=someone/twin\n")
    return [workflow.context for workflow in RunAll([me.root, twin.root]).workflows.values()]


LOOKUPS = {
    "wayback cdx": lambda context: wayback_client(context).find(URL),
    "archive metadata": lambda context: archive_org_client(context).item("an-item"),
    "portal listing": lambda context: context.source.listing(None).page(1),
}


@pytest.mark.parametrize("name", LOOKUPS)
def test_two_archives_ask_a_service_no_faster_than_one(me, pair, monkeypatch, name):
    me.publish(1)
    service, route = name.split()
    times = PacingClock(monkeypatch).times_of(getattr(me.box, service), route)
    for context in (pair[0], *pair, *pair):
        LOOKUPS[name](context)
    (pause,) = {round(later - earlier, 3) for earlier, later in pairwise(times)}
    assert pause > 0


def test_two_archives_start_six_captures_a_minute_between_them(me, pair, monkeypatch):
    times = PacingClock(monkeypatch).times_of(me.box.wayback, "save")
    me.box.wayback.fail("save", replies.SPN_NOT_FOUND, times=None)
    for context in pair * 4:
        with pytest.raises(RecordFault):
            wayback_client(context).capture(URL)
    assert times == [0, 5, 10, 15, 20, 25, 60, 65]


def test_a_429_that_one_archive_gets_holds_the_other_back(me, pair, monkeypatch):
    def give_up(seconds):
        if seconds > 0:
            raise Interrupted

    times = PacingClock(monkeypatch).times_of(me.box.wayback, "cdx")
    me.box.wayback.fail("cdx", replies.too_many_requests())
    monkeypatch.setattr(pair[0].stop, "sleep", give_up)
    with pytest.raises(Interrupted):
        wayback_client(pair[0]).find(URL)
    wayback_client(pair[1]).find(URL)
    assert times == [0, 60]


def test_a_capture_waits_while_another_archive_has_three_under_way(me, pair, monkeypatch):
    first, second = pair
    captures, saves_before = (
        Pacer(0, 1, first.stop, limit=first.limits.of(me.box.wayback.url, "captures")),
        [],
    )
    me.box.wayback.fail("save", replies.SPN_NOT_FOUND)
    with ExitStack() as under_way:
        for _ in range(3):
            under_way.enter_context(captures.slot(3))

        def let_them_end(seconds):
            if seconds > 0:
                saves_before.append(me.box.wayback.count("save"))
                under_way.close()

        monkeypatch.setattr(second.stop, "sleep", let_them_end)
        with pytest.raises(RecordFault):
            wayback_client(second).capture(URL)
    assert (saves_before, me.box.wayback.count("save")) == ([0], 1)


def test_with_no_archive_that_works_it_fails(me):
    assert me.type("run-all").code == me.type("run-all", "nowhere").code == 2


def test_the_dashboard_has_a_row_for_each(me, bills, tmp_path):
    archives = RunAll([me.root, bills[0].root, tmp_path / "nowhere"])
    names, states = ([*map(str, column.cells)] for column in draw(archives.context.tracker).columns[:2])
    assert (names[1], states) == (str(bills[0].root), ["STARTING", "STARTING", "ERROR"])


@pytest.mark.parametrize("switches", [["--no-prefect"], pytest.param([], marks=pytest.mark.slow)])
def test_ctrl_c_saves_them_all(me, bills, switches):
    other, site = bills
    site.fail("api", Reply.slow(300), skip=1)
    me.box.portal.fail("pdf", Reply.slow(300))
    process = me.start("run-all", me.root, other.root, "--json", *switches)
    try:
        eventually(lambda: site.count("api") == 2 and me.box.portal.count("pdf"))
        process.send_signal(signal.SIGINT)
        printed = json.loads(process.communicate(timeout=300)[0])
    finally:
        process.kill()
    assert (process.returncode, statuses(printed)) == (130, ["cancelled"] * 2)
    assert [(len(it.records), it.state.run.status) for it in (me, other)] == [(3, "CANCELLED")] * 2


@pytest.mark.slow
def test_each_archive_is_a_subflow(me, bills):
    other, site = bills
    site.fail("api", Reply.html("<html><title>Access Denied</title></html>", 403))
    typed = me.shell("run-all", me.root, other.root, "--json")
    assert (typed.code, statuses(typed.json), typed.json["warnings"]) == (3, ["ok", "partial"], [])
    runs = History(me).rows("SELECT parent_task_run_id IS NOT NULL, state_name FROM flow_run")
    assert sorted(runs) == [(0, "Partial"), (1, "Completed"), (1, "Partial")]
    assert files_with_keys(me.workspace.prefect, [KEY]) == []
