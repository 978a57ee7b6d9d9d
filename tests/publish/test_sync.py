"""What `sync-hf` sends, and what it never does. The real client talks to the stand-in."""

import os

import pytest
from huggingface_hub import constants

from gr_pipeline.context import Context
from gr_pipeline.errors import WorkspaceError
from gr_pipeline.holders.clients import hub_client
from gr_pipeline.publish import sync as limits
from gr_pipeline.publish.sync import SyncHub
from gr_pipeline.workspace.run_files import Snapshots
from tests.stand_ins import made_up_pdf
from tests.support.rows import kinds, new_row
from tests.support.syncing import add_pdfs, sync, under, write

YEAR = "import/grinfo/2026.jsonl"


@pytest.mark.parametrize(("backend", "used"), [("auto", "xet"), ("lfs", "lfs")])
def test_pdfs_go_first_and_the_ledger_last_by_the_backend_that_is_named(me, hub, backend, used):
    me.publish(1)
    me.run("daily", "gr-site")
    typed = me.type("sync-hf", "--backend", backend)
    ours = under(("LFS/", "import/grinfo/"), me.files())
    assert (typed.code, under(("LFS/", "import/"), hub.files)) == (0, ours)
    assert set(under("LFS/", hub.via).values()) == {used}
    first_of_each = [commit.added[0].split("/")[0] for commit in hub.commits]
    assert first_of_each == [".gitattributes", "LFS", "README.md", "import"]
    assert [used, "1", str(len(ours) - 1), hub.head] in [line.split() for line in typed.out.splitlines()]


def test_a_sync_changes_nothing_here_and_a_second_changes_nothing_there(me, hub):
    me.publish(2)
    me.run("daily", "gr-site")
    before = me.files()
    sync(me)
    head = hub.head
    again = sync(me)
    assert (me.files(), hub.head, again.tables["sync"][0]["commit"]) == (before, head, head)
    assert (again.status, again.counters["commits"], again.counters["lfs_files"]) == ("ok", 0, 0)


def test_only_what_differs_is_sent_and_nothing_is_deleted(me, hub):
    gone, *_ = pdfs = add_pdfs(me, 3)
    sync(me)
    (me.root / gone).unlink()
    write(me, added := "LFS/pdfs/new.pdf", made_up_pdf("new"))
    assert sync(me).counters["lfs_files"] == 1
    assert (hub.commits[-1].added, hub.files[gone]) == ([added], pdfs[gone])


def test_a_dry_run_counts_and_writes_nothing(me, hub):
    add_pdfs(me, 2)
    me.put(new_row())
    Snapshots(me.workspace, "daily/2026-03-02/run").add("page", b"<html>")
    before = me.files()
    counters = sync(me, dry_run=True).counters
    assert (counters["lfs_files"], counters["ledger_files"], counters["commits"]) == (2, 1, 0)
    assert (me.files(), hub.commits, hub.count("preupload")) == (before, [], 0)


def test_a_pdf_that_differs_from_its_row_is_named_and_the_rest_is_sent(me, hub):
    bad, good = me.publish(2)
    me.run("daily", "gr-site")
    path = me.record(bad).lfs_path
    write(me, path, made_up_pdf("something else"))
    typed = me.type("sync-hf")
    assert (typed.code, path in typed.err, path in hub.files) == (1, True, False)
    assert {me.record(good).lfs_path, YEAR} <= hub.files.keys()


def test_each_version_of_a_gr_is_checked_against_its_own_hash(me, hub):
    (document,) = me.publish(1)
    me.run("daily", "gr-site")
    me.box.portal.reupload(document, made_up_pdf("corrected"))
    me.monthly()
    me.run("weekly", "gr-site")
    first, second = (version.path for version in me.record(document).versions)
    assert sync(me).status == "ok"
    write(me, second, (me.root / first).read_bytes())
    assert [(error.subject, error.kind) for error in sync(me).errors] == [(second, "hash_mismatch")]
    assert hub.files[second] == made_up_pdf("corrected")


def test_unfinished_hidden_and_outside_files_stay_here(me, hub, tmp_path):
    pdfs = add_pdfs(me, 1)
    unfinished = ("a.pdf.hub.part", "a.pdf.hub.meta.json", "a.pdf.0a1b.damaged", ".a.pdf.0a1b.tmp")
    for name in (*unfinished, ".gitkeep", ".gitignore", ".cache/a"):
        write(me, f"LFS/pdfs/{name}", b"x")
    for path in (".env", "import/grinfo/.gitkeep", "../outside/secret.pdf"):
        write(me, path, b"secret")
    links = {
        "keys": me.root / ".env",
        "file": tmp_path / "outside/secret.pdf",
        "folder": tmp_path / "outside",
    }
    for name, target in (links | {"broken": tmp_path / "none"}).items():
        (me.workspace.lfs / name).symlink_to(target)
    write(me, os.fsdecode(b"LFS/\xff.pdf"), b"x")
    result = sync(me)
    assert (result.status, len(result.warnings)) == ("ok", 5)
    assert hub.files.keys() == {".gitattributes", "README.md", *pdfs}


def test_lfs_itself_may_be_a_link_to_another_disk(me, hub, tmp_path):
    (tmp_path / "disk").mkdir()
    me.workspace.lfs.symlink_to(tmp_path / "disk")
    pdfs = add_pdfs(me, 1)
    assert (sync(me).warnings, under("LFS/", hub.files)) == ([], pdfs)


@pytest.mark.parametrize("ledger", [True, False])
def test_the_pdfs_get_away_from_a_damaged_ledger(me, hub, ledger):
    (document,) = me.publish(1)
    me.run("daily", "gr-site")
    path = me.record(document).lfs_path
    write(me, YEAR, b"<<<<<<< HEAD\n" + (me.root / YEAR).read_bytes())
    assert kinds(sync(me, ledger=ledger)) == ["damaged_ledger"] * ledger
    assert (hub.files[path], under("import/", hub.files)) == (document.content, {})


def test_without_its_row_a_pdf_does_not_replace_the_datasets(me, hub):
    (path,) = add_pdfs(me, 1)
    hub.seed({path: b"the right bytes"})
    write(me, YEAR, b"{cut")
    assert (kinds(sync(me, ledger=False)), hub.files[path]) == ([], b"the right bytes")


def test_a_sound_ledger_can_be_left_out(me, hub):
    pdfs = add_pdfs(me, 1)
    me.put(new_row())
    assert me.type("sync-hf", "--no-ledger").code == 0
    assert hub.files.keys() == {".gitattributes", *pdfs}


def test_it_waits_its_turn_behind_another_writer(me, hub):
    with me.workspace.lock.held_by("`daily`"), pytest.raises(WorkspaceError, match="locked by `daily`"):
        sync(me)


@pytest.mark.parametrize("name", ["GR_HF_REPO", "HF_TOKEN"])
def test_a_missing_setting_is_named_before_any_request(me, hub, name):
    me.unset(name)
    typed = me.type("sync-hf")
    assert (typed.code, f"{name} is not set" in typed.err, hub.requests) == (2, True, [])


def test_only_the_settings_count_and_the_librarys_switches_are_put_back(me, hub, monkeypatch):
    os.environ |= {"HF_TOKEN": "hf_of_the_environment", "HTTP_PROXY": "http://127.0.0.1:1"}
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    pdfs, before = add_pdfs(me, 1), dict(os.environ)
    assert (sync(me, "xet").status, under("LFS/", hub.via)) == ("ok", dict.fromkeys(pdfs, "xet"))
    assert not any(
        "of_the_environment" in request.headers.get("authorization", "") for request in hub.requests
    )
    assert not any("agent/" in request.headers.get("user-agent", "") for request in hub.requests)
    assert (constants.HF_HUB_DISABLE_XET, constants.HF_HUB_DISABLE_TELEMETRY) == (True, False)
    assert dict(os.environ) == before


def test_a_client_can_be_injected(me, hub):
    pdfs, elsewhere = add_pdfs(me, 1), me.context()
    me.unset("GR_HF_REPO", "HF_TOKEN")
    context = Context(me.context().settings, dataset=hub_client(elsewhere))
    SyncHub(context).run()
    assert under("LFS/", hub.files) == pdfs


def test_it_warns_near_each_limit_also_of_what_is_not_on_this_machine(me, hub, monkeypatch):
    me.publish(9)
    me.run("daily", "gr-site")
    assert sync(me).warnings == []
    for record in me.records.values():
        (me.root / record.lfs_path).unlink()
    hub.seed({f"LFS/runs/daily/{number}/run.log": b"x" for number in range(8)})
    for name in ("MOST_FILES", "MOST_IN_A_FOLDER", "FREE_STORAGE"):
        monkeypatch.setattr(limits, name, 10)
    files, storage, pdfs, runs = sync(me).warnings
    assert ("hold 13 files" in files, "quota" in storage) == (True, True)
    assert pdfs.startswith("LFS/pdfs/mahfin/2026-03/ has 9") and runs.startswith("LFS/runs/daily/ has 9")
