"""Backfill brings inherited rows to three verified copies."""

import shutil
import threading
import time
from unittest import mock

import pytest

from gr_pipeline import Reader, RunOptions, Status, Workflow
from gr_pipeline.ledger.paths import pdf_path
from gr_pipeline.ledger.selection import Selection
from gr_pipeline.ledger.versions import verified_copies
from gr_pipeline.pdfs.audit import Audit
from tests.support.prefect_runs import eventually
from tests.support.rows import inherited_failure, inherited_upload, item_of, kinds, new_row, row_of
from tests.support.syncing import sync, under, write


@pytest.fixture
def inherit(me):
    me.box.now = me.clock.now

    def put(count):
        documents = me.publish(count, per_day=10)
        me.put(*(inherited_upload(me, gr) for gr in documents))
        return documents

    return put


def backfill(me, **options):
    """On an empty runner, after which a day passes."""
    shutil.rmtree(me.workspace.lfs, ignore_errors=True)
    result = me.run("backfill", **options)
    me.wait(days=1)
    return result


def verified(me):
    return sorted(map(verified_copies, me.records.values()))


def local_pdfs(me):
    return list(me.workspace.lfs.glob("pdfs/**/*.pdf"))


def requests(me):
    return sum(service.count() for service in me.box.services)


def test_two_runs_give_three_verified_copies_and_a_third_asks_nobody(me, inherit):
    documents = inherit(10)
    first = backfill(me)
    assert (first.status, first.errors, first.warnings, local_pdfs(me)) == ("ok", [], [], [])
    assert [first.counters[name] for name in ("fetch_sent", "wayback_captured", "archive_linked")] == [10] * 3
    assert me.box.portal.count("pdf") == 0
    assert backfill(me).status == "ok"
    assert verified(me) == [3] * 10
    assert me.box.wayback.count("cdx") < 10  # in bulk
    assert all(item_of(me, gr).metadata["wayback_url"] == me.record(gr).wayback.url for gr in documents)
    assert under("LFS/pdfs", me.box.hub.files) == {me.record(gr).lfs_path: gr.content for gr in documents}
    before = requests(me)
    assert (backfill(me).status, requests(me), me.box.sent_twice) == ("ok", before, {})
    assert me.type("validate").code == 0


def test_the_disk_never_holds_more_than_a_batch(me, inherit, monkeypatch):
    monkeypatch.setattr("gr_pipeline.stages.backfill.BATCH", 2)
    inherit(5)
    held = []
    me.box.archive.on("download", lambda _: held.append(len(local_pdfs(me))))
    assert backfill(me).counters["fetch_removed"] == 5
    assert max(held) == 1


def test_keep_leaves_the_pdfs_and_a_file_that_was_here_always_stays(me, inherit):
    mine, *_ = inherit(3)
    write(me, pdf_path(me.record(mine)), mine.content)
    me.run("backfill", limit=2, keep=True)
    kept = {*local_pdfs(me), me.root / pdf_path(me.record(mine))}
    me.run("backfill")
    assert set(local_pdfs(me)) == kept
    assert len(kept) >= 2


def test_a_pdf_that_the_hub_did_not_take_stays_on_disk(me, inherit):
    (gr,) = inherit(1)
    me.box.hub.corrupt_paths.add(pdf_path(me.record(gr)))
    result = backfill(me)
    assert (result.status, kinds(result), len(local_pdfs(me))) == ("partial", ["differs_on_hub"], 1)
    assert not me.record(gr).download.on_hub


def test_a_pdf_under_the_earlier_pipelines_path_counts_and_is_not_sent_again(me, inherit):
    same, other = inherit(2)
    places = {gr: pdf_path(me.record(gr)).removeprefix("LFS/") for gr in (same, other)}
    me.put(*(me.record(gr).with_changes(lfs_path=f"LFS/mahGRs/{place}") for gr, place in places.items()))
    me.box.hub.seed({places[same]: same.content, places[other]: same.content})
    me.run("backfill", keep=True)
    assert sync(me).status == "ok"
    assert list(under("LFS/pdfs", me.box.hub.files)) == [f"LFS/{places[other]}"]
    assert me.box.hub.files[places[other]] == same.content
    assert me.record(same).download.hub_path == places[same]
    assert Audit(me.context()).run(remote=True).counters["hub_verified"] == 2


def test_the_fewest_copies_go_first_and_spent_attempts_of_the_earlier_pipeline_do_not_count(me, inherit):
    inherit(3)
    (lost,) = me.publish(1, seed=1, newest=me.clock.today().replace(year=2020))
    row = inherited_failure(lost)
    me.put(row.with_changes(attempt_counts=row.attempt_counts.with_changes(download=2, archive=2)))
    backfill(me, limit=1)
    assert list(under("LFS/pdfs", me.box.hub.files).values()) == [lost.content]
    backfill(me), backfill(me)
    assert (verified(me), local_pdfs(me)) == ([3] * 4, [])


def test_a_pdf_that_only_wayback_has_is_recovered_and_one_that_nobody_has_gets_no_item(me, inherit):
    inherit(1)
    saved, gone = me.publish(2, seed=1, newest=me.clock.today().replace(year=2020))
    me.put(inherited_failure(saved), inherited_failure(gone))
    me.box.wayback.add_capture(row_of(saved).source_url, saved.content)
    for gr in (saved, gone):
        me.box.portal.set_file(gr, None)
    for _ in range(4):
        backfill(me)
    assert [verified_copies(me.record(gr)) for gr in (saved, gone)] == [3, 0]
    assert len(me.box.archive.items) == 2
    assert "Every GR whose PDF could be had" in me.workspace.readme.read_text()


def test_the_stages_run_side_by_side(me, inherit):
    inherit(2)
    meeting, met = threading.Barrier(2, timeout=20), []
    for service, route in ((me.box.archive, "download"), (me.box.wayback, "status")):
        first = iter([True])
        service.on(route, lambda _, first=first: next(first, False) and met.append(meeting.wait()))
    backfill(me)
    assert sorted(met) == [0, 1]


@pytest.mark.parametrize(
    ("service", "route"), [("archive", "download"), ("hub", "commit"), ("wayback", "save")]
)
def test_it_can_be_stopped_anywhere_and_resumes_on_an_empty_runner(me, inherit, service, route):
    inherit(2)
    context = me.context()
    getattr(me.box, service).on(route, lambda _: context.cancel())
    assert Workflow(context, "backfill").run(RunOptions()).status == "cancelled"
    me.box.clock = lambda: time.monotonic() + me.clock.ahead.total_seconds()  # captures under way then end
    me.wait(days=1)
    for _ in range(3):
        backfill(me)
    assert (verified(me), me.box.sent_twice) == ([3, 3], {})


def test_max_bytes_ends_the_fetching_and_what_was_fetched_is_sent(me, inherit):
    documents = inherit(5)
    result = backfill(me, max_bytes=str(2 * len(documents[0].content)))
    assert (result.status, result.counters["fetch_sent"], result.counters["fetch_left"]) == ("ok", 2, 3)


def test_a_refused_token_stops_the_fetching_before_any_download_and_not_the_captures(me, inherit):
    inherit(2)
    me.box.hub.read_only = True
    result = backfill(me)
    assert (result.status, kinds(result), me.box.archive.count("download")) == (
        "partial",
        ["no_write_access"],
        0,
    )
    assert result.counters["wayback_captured"] == 2


def test_a_dry_run_only_counts(me, inherit):
    inherit(3)
    before = me.files()
    counters = me.run("backfill", dry_run=True).counters
    assert (counters["fetch_due"], counters["wayback_due"], me.files(), requests(me)) == (3, 3, before, 0)


def test_an_audit_finds_three_lost_copies_and_backfill_mends_them(me, inherit):
    uncaptured, emptied, dropped = inherit(3)
    backfill(me), backfill(me)
    me.box.wayback.delete_capture(*me.box.wayback.captures_of(me.record(uncaptured).source_url))
    me.box.archive.empty_item(me.record(emptied).archive.identifier)
    me.box.hub.lose(me.record(dropped).lfs_path)
    found = Audit(me.context()).run(remote=True)
    assert (sorted(kinds(found)), verified(me)) == (
        ["archive_missing", "hub_missing", "wayback_missing"],
        [3] * 3,
    )
    assert (Audit(me.context()).run(remote=True, repair=True).status, verified(me)) == ("ok", [2] * 3)
    backfill(me), backfill(me)
    assert verified(me) == [3] * 3
    assert Audit(me.context()).run(remote=True).errors == []
    assert item_of(me, uncaptured).metadata["wayback_url"] == me.record(uncaptured).wayback.url


@pytest.mark.parametrize("is_hashed", [True, False])
def test_an_audit_begins_with_the_gr_that_was_verified_longest_ago(me, inherit, monkeypatch, is_hashed):
    monkeypatch.setattr("gr_pipeline.pdfs.audit.PATHS_PER_REQUEST", 1)
    codes = sorted(gr.code for gr in inherit(3))
    for _ in range(2 * is_hashed):
        backfill(me)
    result = Audit(me.context()).run(Selection(codes=(codes[0],)), remote=True, repair=True)
    assert (result.status, result.counters["records"]) == ("ok", 1)
    before = me.box.archive.count("metadata")
    Audit(me.context()).run(remote=True)
    asked = [request.path.rpartition(".")[2] for request in me.box.archive.requests_to("metadata")[before:]]
    assert asked == [*codes[1:], codes[0]]


def test_an_audit_of_an_unknown_code_fails(me, inherit):
    inherit(1)
    assert me.type("audit", "--code", "1234").code == 1


@pytest.mark.parametrize(("silent", "status"), [(1, "ok"), (2, "partial")])
def test_an_audit_lists_a_rare_check_without_an_answer_and_is_still_ok(me, inherit, silent, status):
    codes = tuple(gr.code for gr in inherit(100))[:silent]
    me.box.archive.fail("metadata", 502, times=None, when=lambda request: request.path.endswith(codes))
    result = Audit(me.context()).run(remote=True)
    assert (result.status, result.counters["archive_unchecked"], len(result.errors)) == (
        status,
        silent,
        silent,
    )


def test_an_audit_leaves_an_upload_that_may_not_show_yet_to_the_last(me, inherit):
    (old,) = inherit(1)
    (new,) = me.publish(1, seed=1, newest=me.clock.today().replace(year=2020))
    me.put(row_of(new, "daily"))
    me.run("weekly")
    me.put(inherited_upload(me, old))
    with mock.patch("gr_pipeline.pdfs.audit.PATHS_PER_REQUEST", 1):
        Audit(me.context()).run(remote=True)
    assert me.box.archive.requests_to("metadata")[-1].path.endswith(new.code)


def test_search_lists_the_grs_with_a_number_of_verified_copies(me, inherit):
    inherit(3)
    backfill(me, limit=1)
    found = [
        me.type("search", "--copies", number, "--json").json["counters"]["matches"] for number in range(4)
    ]
    assert found == [verified(me).count(number) for number in range(4)]
    assert 0 < found[0] < 3
    assert me.type("search", "--copies", 4).code == 2


def test_each_pdf_is_read_before_it_is_removed(me, inherit):
    documents = inherit(3)
    me.unset("GR_NO_EXTRACT")
    result = backfill(me)
    assert (result.warnings, result.counters["fetch_removed"], local_pdfs(me)) == ([], 3, [])
    assert all(Reader(me.context()).facts(me.record(gr)).pages == 1 for gr in documents)


def test_slow_reading_holds_up_no_batch(me, inherit, monkeypatch):
    monkeypatch.setattr("gr_pipeline.text.worker.core_count", lambda: 1)
    monkeypatch.setattr("gr_pipeline.stages.backfill.BATCH", 2)
    inherit(6)
    me.unset("GR_NO_EXTRACT")

    def read_once_all_is_sent(*_):
        eventually(lambda: len(under("LFS/pdfs", me.box.hub.files)) == 6)
        return "read"

    monkeypatch.setattr("gr_pipeline.stages.extract.Extractor.read", read_once_all_is_sent)
    result = backfill(me)
    assert (result.counters["fetch_sent"], local_pdfs(me)) == (6, [])
    assert result.counters["fetch_unread"] >= 1


@pytest.mark.parametrize("hour", [6, 20])  # at 20:00 UTC it is the next day in India
def test_the_check_fails_when_new_pdfs_have_not_reached_the_hub_for_three_days(me, hour):
    me.wait(hours=(hour - me.clock.now().hour) % 24)
    me.publish(1)
    me.daily()
    me.wait(days=2)
    assert Status(me.context()).run(check=True).errors == []
    me.wait(days=2)
    assert kinds(Status(me.context()).run(check=True)) == ["not_on_hub"]
    sync(me), me.daily()
    assert Status(me.context()).run(check=True).errors == []


def test_the_status_gives_the_trend_and_a_fresh_clone_lists_the_runs(me, inherit):
    inherit(7)
    ids = [backfill(me, limit=2).run_id for _ in range(3)]
    shutil.rmtree(me.workspace.lfs)
    status = Status(me.context()).run(copies=True)
    complete = verified(me).count(3)
    assert 0 < complete == status.counters["verified_3"] == status.tables["copies"][0]["verified_3"] < 7
    assert any(f"three verified copies: +{complete}. Expected finish" in note for note in status.notes)
    assert "Expected finish" in me.workspace.readme.read_text()
    assert [row["run_id"] for row in me.type("runs", "--json").json["tables"]["runs"]] == ids[::-1]
    assert f"LFS/runs/backfill/{ids[-1]}/" in me.type("runs", "last").out


def test_no_pdf_is_fetched_for_the_dataset_of_another_source(me, inherit):
    theirs = {"import/grinfo/2026.jsonl": new_row().with_changes(source="govinfo").to_line() + b"\n"}
    me.box.hub.seed(theirs)
    inherit(3)
    result = backfill(me)
    assert (result.status, kinds(result), me.box.hub.files) == ("partial", ["other_source"], theirs)
    assert (result.counters["fetch_fetched"], result.counters["wayback_captured"]) == (0, 3)


def test_the_alarm_for_a_stage_that_only_backfill_has_names_the_run_that_ends_it(me, inherit):
    def alarms():
        errors = Status(me.context()).run(check=True).errors
        return [error.message for error in errors if error.kind == "stage_failing"]

    inherit(3)
    me.box.hub.fail("auth_check", 401, times=None)
    backfill(me)
    me.box.clear_faults()
    me.wait(days=7)
    me.daily()
    (alarm,) = alarms()
    assert "`gr-pipeline backfill --limit 5`" in alarm
    backfill(me, limit=5)
    assert alarms() == []
