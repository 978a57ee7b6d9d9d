"""An archive is rebuilt from the dataset alone."""

import pytest

from gr_pipeline.publish.restore import Restore
from gr_pipeline.reading.status import Status
from tests.stand_ins import Reply
from tests.support.archivist import Archivist
from tests.support.rows import new_row
from tests.support.syncing import sync

YEAR, FACTS = "import/grinfo/2026.jsonl", "import/documents/facts/2026.jsonl"
ROW = new_row().to_line() + b"\n"


def restore(me, *options):
    return me.type("restore", "--root", me.root.parent / "new", "--json", *options)


def data_in(folder):
    return {it.relative_to(folder).as_posix(): it.read_bytes() for it in folder.glob("import/**/*.jsonl")}


def kinds(typed):
    return typed.code, [error["kind"] for error in typed.json["errors"]]


def test_what_a_sync_sent_comes_back_byte_for_byte_without_a_token_and_a_repeat_fetches_nothing(me, hub):
    first, _ = me.publish(2)
    me.monthly()
    me.box.portal.reupload(first, b"%PDF-1.4 other")
    me.monthly()
    assert me.type("sync-hf", "--backend", "lfs").code == 0
    hub.seed({FACTS: b'{"unique_code": "1"}\n'})
    me.unset("HF_TOKEN")

    typed, restored = restore(me), data_in(me.root.parent / "new")
    assert (kinds(typed), typed.json["counters"]["records"]) == ((0, []), 2)
    assert restored == {path: data for path, data in hub.files.items() if path.startswith("import/")}
    assert (len(restored), restored[YEAR]) == (3, data_in(me.root)[YEAR])
    hub.requests.clear()
    assert restore(me).json["counters"]["unchanged"] == 3
    assert [it.args["path"] for it in hub.requests_to("resolve")] == ["manifest.json"]


def alarms(me):
    return {error.kind for error in Status(me.context()).run(check=True).errors}


@pytest.mark.parametrize("remedy", ["monthly", "requeue"])
def test_uncovered_days_are_not_forgotten_in_a_restore(me, hub, remedy):
    me.env["GR_FRONT_LIST_ONLY"] = "1"
    me.wait(days=-20)
    for seed in (0, 1):  # the front list does not reach back from the second run to the first
        me.wait(days=20 * seed)
        me.publish(1, newest=me.clock.today(), seed=seed)
        me.run("daily", "gr-site")
        me.box.portal.unlist(me.box.portal.documents[0])
    assert (sync(me).status, "days_uncovered" in alarms(me)) == ("ok", True)

    new = Archivist(me.root.with_name("new"), me.box)
    assert "does not say which days" in Restore(new.context()).run().notes[-1]
    assert "days_uncovered" in alarms(new)
    new.publish(1, newest=new.clock.today(), seed=2)
    new.run("daily", "gr-site")
    assert "days_uncovered" in alarms(new)
    if remedy == "monthly":
        new.monthly()
    else:
        new.type("requeue", "--error", "days_uncovered")
    assert "days_uncovered" not in alarms(new)
    assert (Restore(new.context()).run().counters["ledger_files"], "days_uncovered" in alarms(new)) == (
        0,
        False,
    )


def test_one_file_with_other_bytes_than_the_dataset_lists_leaves_nothing_behind(me, hub):
    hub.seed({YEAR: ROW, FACTS: b"{}\n"})
    spoilt = Reply.edited(lambda body: body.replace(b"made-up", b"made-UP"))
    hub.fail("resolve", spoilt, times=None, when=lambda request: "grinfo" in request.path)
    assert (kinds(restore(me)), data_in(me.root.parent / "new")) == ((1, ["bad_download"]), {})
    hub.clear_faults()
    assert restore(me).code == 0


@pytest.mark.parametrize("path", [YEAR, "import/grinfo/1999.jsonl", "import/documents/changes/2026.jsonl"])
def test_a_folder_with_other_data_is_refused_and_left_as_it_is(me, hub, path):
    hub.seed({YEAR: ROW, FACTS: b"{}\n"})
    (me.root / path).parent.mkdir(parents=True, exist_ok=True)
    (me.root / path).write_text("mine\n")
    before = me.files()
    assert (kinds(me.type("restore", "--json")), me.files()) == ((1, ["workspace"]), before)


def test_a_dry_run_counts_and_makes_no_folder_and_only_year_files_are_taken(me, hub):
    hub.seed({YEAR: ROW, "import/grinfo/notes.jsonl": b"x", "import/grinfo/2025.jsonl": b""})
    assert restore(me, "--dry-run").json["counters"]["ledger_files"] == 1
    assert not (me.root.parent / "new").exists()


def test_a_damaged_ledger_in_the_dataset_is_not_called_restored(me, hub):
    hub.seed({YEAR: ROW + b"<<<<<<< HEAD\n"})
    typed = restore(me)
    assert (kinds(typed), typed.json["notes"]) == ((1, ["unreadable"]), [])


def test_an_empty_a_private_and_an_unnamed_dataset_each_get_their_remedy(me, hub):
    assert kinds(restore(me)) == (1, ["no_ledger"])
    me.unset("HF_TOKEN")
    hub.fail("repo_info", 401)
    assert "private or does not exist. Set HF_TOKEN" in restore(me).err
    me.unset("GR_HF_REPO")
    assert kinds(restore(me)) == (2, ["usage"])
