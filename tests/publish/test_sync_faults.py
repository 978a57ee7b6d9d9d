"""Ways in which the Hub and its client have failed others."""

import hashlib

import pytest

from gr_pipeline.holders.hub.editor import LFS_RULE
from gr_pipeline.ledger.paths import beside
from gr_pipeline.ledger.transitions import downloaded
from gr_pipeline.publish.sync import SyncHub
from gr_pipeline.workspace.run_files import Snapshots
from tests.stand_ins import Reply
from tests.support.rows import LONG_AGO, PDF, kinds, new_row
from tests.support.syncing import add_pdfs, sends_pdfs, sync, under


@pytest.fixture(scope="module")
def rule_and_card(dataset_after):
    return dataset_after()


@pytest.fixture
def ready(hub, rule_and_card):
    """A dataset that has its rule and its card, so that the next commit is one of PDFs."""
    hub.seed(rule_and_card)
    hub.commits.clear()
    return hub


def test_auto_goes_on_by_lfs_when_xet_is_refused_and_says_so(me, hub):
    hub.xet_unavailable, pdfs = True, add_pdfs(me, 3)
    result = sync(me, "auto", batch_size=1)
    assert (result.status, result.tables["sync"][0]["backend"]) == ("ok", "lfs")
    assert "went on by LFS" in result.warnings[0]
    assert (under("LFS/", hub.via), hub.count("xet_write_token")) == (dict.fromkeys(pdfs, "lfs"), 1)


def test_a_chosen_backend_is_never_swapped(me, hub):
    hub.xet_unavailable, pdfs = True, add_pdfs(me, 1)
    refused = sync(me, "xet")
    assert (refused.exit_code, kinds(refused), hub.count("lfs_batch")) == (1, ["xet_failed"], 0)
    hub.requests.clear()
    assert (sync(me, "lfs").status, hub.count("xet_write_token")) == ("ok", 0)
    assert under("LFS/", hub.files) == pdfs


def test_without_the_xet_package_auto_is_lfs_and_xet_is_refused(me, hub, monkeypatch):
    monkeypatch.setattr("gr_pipeline.holders.hub.client.find_spec", lambda _: None)
    assert sync(me, "auto").tables["sync"][0]["backend"] == "lfs"
    assert me.type("sync-hf", "--backend", "xet").code == 2


def test_the_commit_quota_keeps_what_was_sent_and_the_next_sync_sends_the_rest(me, ready):
    add_pdfs(me, 5)
    ready.commit_quota(skip=1)
    result = sync(me, batch_size=2, time_budget="30m")  # which the misleading 271 seconds would fit
    assert (result.exit_code, kinds(result), result.counters["left"]) == (1, ["commit_quota"], 3)
    assert (sync(me, batch_size=2).counters["lfs_files"], ready.count("commit")) == (3, 4)
    assert [len(commit.added) for commit in ready.commits] == [2, 2, 1]


def test_the_commit_quota_is_waited_out_when_there_is_time_and_batches_stay_whole(me, ready):
    add_pdfs(me, 5)
    ready.commit_quota(skip=1)
    assert sync(me, batch_size=2, time_budget="2h").status == "ok"
    assert [len(commit.added) for commit in ready.commits] == [2, 2, 1]


@pytest.mark.slow
def test_more_pages_than_a_folder_may_hold_arrive_as_one_archive(me, ready):
    snapshots = Snapshots(me.workspace, "monthly/2026-03-02/run")
    for _ in range(10_001):
        snapshots.add("page", b"<html>")
    assert sync(me).status == "ok"
    assert list(under("LFS/", ready.files)) == ["LFS/html/monthly/2026-03-02/run/pages.tar.xz"]


def test_a_refused_commit_is_reported_once_and_keeps_nothing_else_back(me, ready):
    refused, other = add_pdfs(me, 2)
    me.put(new_row())
    ready.fail("commit", 400, message="too many files in directory")
    result = sync(me, batch_size=1)
    assert (result.exit_code, [error.subject for error in result.errors]) == (1, [refused])
    assert "too many files" in result.errors[0].message
    assert (ready.count("commit"), ready.commits[0].added, result.counters["ledger_files"]) == (3, [other], 1)


def test_three_refusals_in_a_row_end_the_sync(me, ready):
    add_pdfs(me, 6)
    ready.fail("commit", 400, times=None)
    assert (sync(me, batch_size=1).counters["left"], ready.count("commit")) == (6, 3)


@pytest.mark.parametrize(("backend", "skip"), [("xet", 0), ("lfs", 0), ("lfs", 1)])
def test_a_commit_that_landed_despite_its_error_is_not_made_twice(me, ready, backend, skip):
    add_pdfs(me, 1)
    me.put(new_row())
    ready.fail_commit(applied=True, skip=skip)
    result = sync(me, backend)
    assert (result.status, len(ready.commits), result.tables["sync"][0]["commit"]) == ("ok", 2, ready.head)


@pytest.mark.parametrize(
    ("route", "reply"),
    [("commit", 409), ("commit", Reply.dropped()), ("paths_info", 503), ("repo_info", 429), ("resolve", 502)],
)
def test_a_passing_fault_is_retried(me, ready, route, reply):
    pdfs = add_pdfs(me, 1)
    ready.fail(route, reply, times=2)
    assert (sync(me).status, under("LFS/", ready.files)) == ("ok", pdfs)


def test_other_peoples_commits_survive_and_fail_nothing(me, ready):
    pdfs = add_pdfs(me, 2)
    me.put(new_row())
    names = ["a.txt", "b.txt", "c.txt"]
    waiting = list(names)
    ready.on("commit", lambda _: waiting and ready.seed({waiting.pop(): b"x"}))
    assert sync(me, batch_size=1).status == "ok"
    assert {*names, *pdfs, "import/grinfo/2026.jsonl"} <= ready.files.keys()


def test_files_that_are_there_cost_one_look_up_for_500_and_no_upload(me, ready):
    ready.seed(add_pdfs(me, 1200))
    asked = []
    ready.on("paths_info", lambda request: asked.append(request.body.count(b"pdfs")))
    assert sync(me).counters["unchanged"] == 1200
    assert list(filter(None, asked)) == [500, 500, 200]
    assert [ready.count(route) for route in ("preupload", "lfs_put", "commit")] == [0, 0, 0]


def test_a_large_batch_that_times_out_is_halved(me, ready):
    pdfs = add_pdfs(me, 102)
    ready.fail("commit", 504, times=5)
    assert (sync(me, "xet", batch_size=500).status, under("LFS/", ready.files)) == ("ok", pdfs)
    assert [len(commit.added) for commit in ready.commits] == [51, 51]


def test_the_rule_for_large_files_is_added_once_before_any_pdf(me, hub):
    hub.seed({".gitattributes": b"*.bin filter=lfs"})
    add_pdfs(me, 1)
    sync(me)
    sync(me)
    assert hub.files[".gitattributes"] == b"*.bin filter=lfs\n" + LFS_RULE + b"\n"
    assert [n for n, commit in enumerate(hub.commits) if commit.added == [".gitattributes"]] == [0, 1]


def test_pdfs_that_the_datasets_gitignore_swallows_are_named_with_the_cause(me, ready):
    ready.seed({".gitignore": b"LFS/\n"})
    pdfs = add_pdfs(me, 2)
    result = sync(me)
    assert (result.exit_code, [error.subject for error in result.errors]) == (1, list(pdfs))
    assert (".gitignore" in result.errors[0].message, result.counters["lfs_files"]) == (True, 0)


@pytest.mark.parametrize("backend", ["xet", "lfs"])
def test_every_path_is_verified_by_its_hash(me, ready, backend):
    dropped, altered, _ = pdfs = add_pdfs(me, 3)
    pdf = PDF.with_changes(path=altered, sha256=hashlib.sha256(pdfs[altered]).hexdigest())
    me.put(downloaded(new_row(), pdf, LONG_AGO))
    year = "import/grinfo/2026.jsonl"
    ready.drop_paths, ready.corrupt_paths = {dropped}, {altered, year}
    result = sync(me, backend)
    found = {error.subject: error.kind for error in result.errors}
    assert found == {dropped: "missing_on_hub", altered: "differs_on_hub", year: "differs_on_hub"}
    assert (result.exit_code, result.counters["lfs_files"], result.counters["ledger_files"]) == (1, 1, 0)
    ready.drop_paths, ready.corrupt_paths = set(), set()
    assert sync(me, backend).status == "ok"
    wanted = under(("LFS/", year), me.files())
    wanted[beside(altered, pdf.sha256)] = wanted.pop(altered)
    assert wanted.items() < ready.files.items()


@pytest.mark.parametrize(
    ("switch", "value", "kind"),
    [
        ("reject_token", True, "bad_token"),
        ("read_only", True, "no_write_access"),
        ("repo_id", "a/b", "no_dataset"),
    ],
)
def test_a_token_that_cannot_write_is_tried_once_and_never_shown(me, hub, switch, value, kind):
    setattr(hub, switch, value)
    typed = me.type("sync-hf", "--json")
    assert (typed.code, typed.json["errors"][0]["kind"], hub.count()) == (1, kind, 1)
    assert hub.token not in typed.out + typed.err


def test_a_hub_that_is_down_slow_or_something_else_is_an_error_not_a_hang(me, hub):
    me.env["GR_TIMEOUT_SECONDS"] = "0.3"
    hub.fail("repo_info", Reply.html("<html>Sign in to this network</html>"), times=5)
    assert kinds(sync(me)) == ["unexpected_reply"]
    hub.delay = 5
    assert kinds(sync(me, time_budget="4s")) == ["timeout"]
    hub.stop()
    assert kinds(sync(me)) == ["connection_failed"]


def test_a_refused_lfs_transfer_is_an_error(me, ready):
    add_pdfs(me, 1)
    ready.fail("lfs_put", 403)
    assert (kinds(sync(me)), ready.commits) == (["lfs_failed"], [])


def test_a_cancelled_sync_says_so_and_leaves_the_ledger_for_the_next(me, ready):
    add_pdfs(me, 2)
    me.put(new_row())
    context = me.context()
    ready.on("commit", lambda request: sends_pdfs(request) and context.cancel())
    assert SyncHub(context, batch_size=1).run("lfs").exit_code == 130
    assert (len(under("LFS/", ready.files)), under("import/", ready.files)) == (1, {})
