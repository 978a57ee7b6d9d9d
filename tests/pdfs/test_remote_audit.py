"""Auditing archive.org and the Hub."""

import json
import shutil

import pytest

from gr_pipeline.ledger.record import State
from tests.pdfs.keeping import (
    archived,
    canonical,
    confirm_on_hub,
    counted,
    do,
    faults,
    flip_a_bit,
    older,
    put_on_hub,
    stored,
    with_two_versions,
    write,
)
from tests.stand_ins import Reply, made_up_pdf, replies
from tests.support.rows import inherited_upload, item_of

OTHER = made_up_pdf("other bytes")


@pytest.fixture(autouse=True)
def _sent_three_days_ago(me):
    """Commands that are typed run on the real clock, so to them every copy has had its time to appear."""
    me.wait(days=-3)


def mend_and_prove(me, *expected):
    """Find these faults on an empty machine, repair them, run weekly, and find none."""
    shutil.rmtree(me.workspace.lfs, ignore_errors=True)
    ledger = me.ledger_bytes
    assert (faults(do(me, "audit", "--remote", code=1)), me.ledger_bytes) == (sorted(expected), ledger)
    assert counted(do(me, "audit", "--remote", "--repair"), "mended") == (len(expected),)
    assert me.weekly().errors == []
    return do(me, "audit", "--remote")


def test_checksums_are_compared_without_downloading(me):
    archived(me, 2)
    confirm_on_hub(me)
    archived(me, 1, seed=1)
    me.put(inherited_upload(me, me.publish(1, seed=2)[0]))
    shutil.rmtree(me.workspace.lfs)
    me.unset("IA_ACCESS_KEY", "IA_SECRET_KEY", "HF_TOKEN")
    names = ("hub_verified", "hub_unsynced", "archive_verified", "archive_unverified")
    assert counted(do(me, "audit", "--remote"), *names) == (2, 1, 3, 1)
    assert me.box.archive.count("download") == 0
    assert not any(request.path.endswith(".pdf") for request in me.box.hub.requests_to("resolve"))


@pytest.mark.parametrize("inherited", [False, True])
@pytest.mark.parametrize("kind", ["archive_missing", "item_missing"])
def test_an_emptied_or_vanished_item_is_filled_by_the_next_weekly(me, kind, inherited):
    (gr,) = me.publish(1)
    if inherited:
        me.put(inherited_upload(me, gr))
    else:
        me.daily()
    (item_of(me, gr).files if kind == "archive_missing" else me.box.archive.items).clear()
    assert counted(mend_and_prove(me, (gr.code, kind)), "archive_verified") == (1,)
    assert item_of(me, gr).files == {f"{gr.code}.pdf": gr.content}
    assert item_of(me, gr).metadata["wayback_url"] == me.record(gr).wayback.url
    assert me.record(gr).state is State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL


def test_other_bytes_in_the_item_stay_and_ours_go_beside_them(me):
    (gr,) = archived(me, 1)
    item_of(me, gr).files[f"{gr.code}.pdf"] = OTHER
    mend_and_prove(me, (gr.code, "archive_mismatch"))
    marked = f"{gr.code}.{me.record(gr).download.sha256[:8]}.pdf"
    assert item_of(me, gr).files == {f"{gr.code}.pdf": OTHER, marked: gr.content}


@pytest.mark.parametrize("lost", [[0], [1], [0, 1]])
def test_whichever_version_is_gone_is_uploaded_again(me, lost):
    gr = with_two_versions(me, OTHER)
    files = item_of(me, gr).files
    before = dict(files)
    for number in lost:
        del files[list(before)[number]]
    mend_and_prove(me, *[(gr.code, "archive_missing")] * len(lost))
    assert (files, len(me.box.archive.uploads)) == (before, 2 + len(lost))


def test_a_vanished_item_without_a_document_is_made_again(me):
    gr, _ = me.publish(2)
    me.box.portal.set_file(gr, None)
    me.daily(), me.weekly()
    do(me, "audit", "--remote")
    del me.box.archive.items[item_of(me, gr).identifier]
    mend_and_prove(me, (gr.code, "item_missing"))
    assert list(item_of(me, gr).files) == [f"{gr.code}.json"]


@pytest.mark.parametrize("kind", ["hub_missing", "hub_mismatch"])
def test_the_next_sync_sends_what_the_hub_has_lost(me, kind):
    (gr,) = archived(me, 1)
    confirm_on_hub(me)
    put_on_hub(me, {canonical(gr): None if kind == "hub_missing" else OTHER})
    shutil.rmtree(me.workspace.lfs)
    assert faults(do(me, "audit", "--remote", code=1)) == [(gr.code, kind)]
    do(me, "audit", "--remote", "--repair")
    assert not me.record(gr).download.on_hub
    do(me, "sync-hf")
    held = [data for path, data in sorted(me.box.hub.files.items()) if path.startswith("LFS/pdfs/")]
    assert held == ([gr.content] if kind == "hub_missing" else [gr.content, OTHER])
    assert counted(do(me, "audit", "--remote"), "hub_verified") == (1,)


def test_an_imported_file_does_not_outrank_the_item_that_was_filled_from_the_portal(me, tmp_path):
    (gr,) = me.publish(1)
    me.put(inherited_upload(me, gr))
    spoilt = flip_a_bit(write(tmp_path, f"old/{gr.code}.pdf", gr.content))
    do(me, "import-pdfs", "--source", tmp_path / "old")
    assert faults(do(me, "audit", "--remote", code=1)) == [(gr.code, "imported_mismatch")]
    do(me, "audit", "--remote", "--repair")
    me.weekly()
    assert (me.root / me.record(gr).lfs_path).read_bytes() == gr.content
    assert sorted(stored(me).values()) == sorted([gr.content, spoilt])
    assert (me.box.archive.uploads, faults(do(me, "audit", "--remote"))) == ([], [])


def test_a_row_without_a_hash_is_looked_for_on_the_hub_too(me):
    there, absent = me.publish(2)
    me.put(*(inherited_upload(me, gr).with_changes(lfs_path=older(gr)) for gr in (there, absent)))
    put_on_hub(me, {older(there): there.content})
    assert counted(do(me, "audit", "--remote"), "hub_unverified", "hub_unsynced") == (1, 1)


def test_an_older_upload_is_pending_only_when_its_item_says_so(me):
    queued, being_created, silent = archived(me, 3)
    item_of(me, queued).queued_files.add(f"{queued.code}.pdf")
    item_of(me, silent).being_created = True
    me.box.archive.fail(
        "metadata",
        replies.metadata_error(101),
        times=None,
        when=lambda request: being_created.code in request.path,
    )
    result = do(me, "audit", "--remote", code=1)
    assert (faults(result), counted(result, "archive_pending")) == ([(silent.code, "item_missing")], (2,))


def edited(edit):
    def change(body):
        item = json.loads(body)
        edit(item)
        return json.dumps(item).encode()

    return Reply.edited(change)


def test_a_file_that_lists_only_an_md5_is_compared_through_the_local_copy(me):
    (gr,) = archived(me, 1)
    me.box.archive.fail("metadata", edited(lambda item: item["files"][0].pop("sha1")), times=None)
    assert counted(do(me, "audit", "--remote"), "archive_verified") == (1,)
    (me.root / canonical(gr)).unlink()
    assert counted(do(me, "audit", "--remote"), "archive_unverified") == (1,)


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Reply.json({"is_dark": True}), "item_dark"),
        (replies.metadata_error(104), "item_deleted"),
        (edited(lambda item: item.update(files=[], pending_tasks=True, has_redrow=True)), "item_stuck"),
    ],
)
def test_what_only_archive_org_can_mend_stays_a_fault(me, reply, kind):
    (gr,) = archived(me, 1)
    do(me, "audit", "--remote", "--repair")
    me.box.archive.fail("metadata", reply, times=None)
    before = me.record(gr)
    assert faults(do(me, "audit", "--remote", "--repair", code=1)) == [(gr.code, kind)]
    assert me.record(gr).archive == before.archive
    assert (me.record(gr).download.archive_verified_on is None) == (kind != "item_stuck")


@pytest.mark.parametrize(("service", "route"), [("archive", "metadata"), ("hub", "paths_info")])
def test_a_service_that_does_not_answer_is_neither_a_fault_nor_a_pass(me, service, route):
    archived(me, 1)
    confirm_on_hub(me)
    do(me, "audit", "--remote", "--repair")
    ledger = me.ledger_bytes
    for reply in (503, Reply.html("<html>Maintenance</html>"), Reply.dropped()):
        me.box.clear_faults()
        getattr(me.box, service).fail(route, reply, times=None)
        result = do(me, "audit", "--remote", "--repair", code=3)
        assert counted(result, "faults", f"{service}_verified", f"{service}_unchecked") == (0, 0, 1)
        assert me.ledger_bytes == ledger


def test_an_outage_or_the_time_budget_ends_the_asking(me):
    me.put(*(inherited_upload(me, gr) for gr in me.publish(30)))
    me.box.archive.fail("metadata", 503, times=40)
    assert counted(do(me, "audit", "--remote", code=3), "archive_unchecked") == (30,)
    assert me.box.archive.count() == 40  # ten items, four tries each
    me.box.archive.delay = 0.2
    result = do(me, "audit", "--remote", "--time-budget", "0.5s")
    assert sum(counted(result, "archive_unverified", "archive_unchecked", "left")) == 30
    assert "time budget" in result["warnings"][0]
