"""Signals, kills, the time budget, a second writer, and the run's lifecycle."""

import os
import signal
import threading
import time
from collections import Counter

import pytest

from gr_pipeline.errors import WorkspaceError
from gr_pipeline.ledger.crawl_state import Lifecycle
from gr_pipeline.ledger.record import State
from tests.stand_ins import replies
from tests.support import children
from tests.support.rows import kinds

# The GRs that are published, and the request during which the signal comes.
IN_STAGE = {
    "crawl": (12, "portal", "listing", 9),
    "download": (3, "portal", "pdf", 3),
    "wayback": (5, "wayback", "status", 5),
    "archive": (3, "archive", "put", 2),
}


def stall(me, service, route, number):
    """Hold the reply to that request. The first event says it has come; the second lets it go."""
    service, arrived, released = getattr(me.box, service), threading.Event(), threading.Event()

    def hold(_request):
        if service.count(route) >= number and not released.is_set():
            arrived.set()
            released.wait(60)

    service.on(route, hold)
    return arrived, released


def assert_all_archived_once(me, documents):
    assert {me.record(gr).state for gr in documents} == {State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL}
    assert sorted(name for _, name in me.box.archive.uploads) == sorted(f"{gr.code}.pdf" for gr in documents)
    assert Counter(capture.url for capture in me.box.wayback.captures) == Counter(
        map(me.box.portal.url_of, documents)
    )


@pytest.mark.parametrize("stage", IN_STAGE)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["SIGTERM", "SIGKILL"])
def test_the_run_after_a_signal_loses_nothing_and_repeats_nothing(me, stage, number):
    count, *request = IN_STAGE[stage]
    documents = me.publish(count)
    me.box.wayback.abandon_seconds = 0.2
    arrived, released = stall(me, *request)
    process = children.start(me, children.workflow, "daily")
    assert arrived.wait(60)
    os.kill(process.pid, number)
    process.join(30)  # the reply is still held back
    assert not process.is_alive()
    released.set()
    if number == signal.SIGTERM:
        assert (process.exitcode, me.state.run.status) == (130, Lifecycle.CANCELLED)
        assert me.records if stage == "crawl" else any(row.result(stage).ok for row in me.records.values())
    time.sleep(0.3)
    result = me.daily()
    assert (result.status, result.errors) == ("ok", [])
    assert any("was killed" in warning for warning in result.warnings) == (number == signal.SIGKILL)
    assert_all_archived_once(me, documents)
    assert len(list(me.workspace.html.rglob("pages.tar.xz"))) == 2


def test_ctrl_c_saves_a_monthly_crawl_at_once_and_the_next_one_resumes(me):
    documents = me.publish(100)
    arrived, released = stall(me, "portal", "listing", 14)
    process = me.start("monthly", "--no-prefect", "--json")
    assert arrived.wait(60)
    process.send_signal(signal.SIGINT)
    sent = time.time()
    out, _ = process.communicate(timeout=20)
    released.set()
    progress = me.state.departments["mahfin"].monthly
    assert (process.returncode, '"status": "cancelled"' in out) == (130, True)
    assert (me.workspace.ledger / "2026.jsonl").stat().st_mtime - sent < 2.5
    assert (progress.status, len(me.records)) == (Lifecycle.CANCELLED, 10 * progress.last_page)
    assert me.monthly().counters["crawl_pages"] < 10
    assert len(me.records) == len(documents)


def test_a_second_writer_is_refused_and_told_who_the_first_is(me):
    me.publish(1)
    arrived, released = stall(me, "portal", "pdf", 1)
    first = children.start(me, children.workflow, "daily")
    assert arrived.wait(60)
    second, listed = me.type("weekly", "--no-prefect"), me.type("runs", "--json")
    released.set()
    first.join(60)
    assert (second.code, first.exitcode) == (1, 0)
    assert f"locked by `daily`, run {me.state.run.run_id} (process {first.pid}" in second.err
    assert [run["status"] for run in listed.json["tables"]["runs"]] == ["running"]


def test_the_time_budget_ends_a_run_well_and_says_what_is_left(me):
    documents = me.publish(120)
    me.box.portal.delay = 0.15
    result = me.monthly(time_budget="1.5s")
    assert (result.exit_code, me.state.run.status) == (0, Lifecycle.CANCELLED)
    assert "1 of 1 departments are unfinished" in result.notes[0]
    me.box.portal.delay = 0
    me.monthly()
    assert (len(me.records), me.state.run.status) == (len(documents), Lifecycle.COMPLETED)


def test_a_run_and_its_departments_pass_through_their_lifecycle(me):
    me.publish(60)
    me.monthly(limit=35)
    me.env["GR_PACE"] = "0.01"
    me.box.portal.fail("listing", replies.too_many_requests(50), skip=11)
    context, seen, ended = me.context(), set(), threading.Event()
    me.context = lambda: context

    def look():
        while not ended.wait(0.002):
            seen.add(("run", context.tracker.run.status))
            seen.update((activity.name, activity.progress.status) for activity in context.tracker.active())

    threading.Thread(target=look).start()
    me.monthly()
    ended.set()
    assert {
        ("run", "RUNNING"),
        ("run", "RATE_LIMITED"),
        ("mahfin", "RESUMING"),
        ("mahfin", "RATE_LIMITED"),
    } <= seen
    progress = me.state.departments["mahfin"].monthly
    assert (progress.status, progress.done, progress.failed, progress.last_page) == ("COMPLETED", 60, 1, 6)
    assert progress.started_at <= progress.ended_at <= me.state.run.ended_at


def test_a_full_disk_is_noticed_before_any_work(me):
    me.publish(1)
    me.env["GR_MIN_FREE_MB"] = str(10**12)
    result = me.daily()
    assert (result.exit_code, kinds(result), me.box.portal.count()) == (1, ["workspace"], 0)
    assert (me.state.run.status, "GR_MIN_FREE_MB" in me.state.run.error) == (Lifecycle.ERROR, True)


def test_a_damaged_line_stops_a_run_before_it_writes(me):
    me.publish(1)
    (me.workspace.ledger / "2020.jsonl").write_text('{"unique_code": "cut off')
    with pytest.raises(WorkspaceError, match=r"2020\.jsonl, line 1"):
        me.daily()
    assert me.files().keys() <= {"import/grinfo/2020.jsonl", "import/logs/writer.lock"}


def test_a_bug_in_a_stage_is_reported_and_the_work_before_it_is_saved(me, monkeypatch):
    (gr,) = me.publish(1)
    monkeypatch.setattr("gr_pipeline.holders.wayback.client.WaybackMachine.find", lambda *_: 1 / 0)
    typed = me.type("daily", "--no-prefect", "--json")
    assert (typed.code, typed.json["errors"][0]["kind"]) == (1, "bug")
    assert (me.record(gr).state, me.state.run.status) == (State.DOWNLOAD_SUCCESS, Lifecycle.ERROR)


def test_the_writer_after_a_killed_one_removes_its_temporary_files_everywhere(me):
    leftovers = [
        "import/grinfo/.2026.jsonl.ab.tmp",
        "LFS/html/daily/.pages.tar.xz.ab.tmp",
        ".README.md.ab.tmp",
    ]
    for name in (*leftovers, ".mine.tmp", "import/logs/writer.txt"):
        (me.root / name).parent.mkdir(parents=True, exist_ok=True)
        (me.root / name).touch()
    me.weekly()
    assert [name for name in me.files() if name.endswith(".tmp")] == [".mine.tmp"]
