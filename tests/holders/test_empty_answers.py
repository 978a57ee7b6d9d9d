"""A service that begins to show nothing, in the middle of a run, is not believed."""

import os

import pytest

from gr_pipeline.ledger.paths import beside
from gr_pipeline.ledger.selection import Selection
from gr_pipeline.legacy.adopt import Adopt
from gr_pipeline.pdfs.audit import Audit
from tests.pdfs.keeping import archived, confirm_on_hub, do, faults
from tests.publish.test_going_backwards import ARCHIVED, YEAR, clone_with, lines, push
from tests.stand_ins import Reply
from tests.support.clones import PLAIN_GIT, Remote, git
from tests.support.rows import inherited_upload, item_of, kinds, new_row, row_of
from tests.support.syncing import add_pdfs, sync

NO_ITEM, NO_FILES = Reply.json({}), Reply.json([])


def repair(me, **choice):
    return Audit(me.context()).run(Selection(**choice), remote=True, repair=True)


def mended(result):
    return sorted(row["unique_code"] for row in result.tables.get("mended", ()))


def inherited(me, count):
    documents = me.publish(count)
    me.put(*(inherited_upload(me, gr) for gr in documents))
    return documents


@pytest.mark.parametrize("reply", [NO_ITEM, Reply.json({"metadata": {}, "files": []})], ids=["item", "files"])
def test_items_that_all_vanish_during_an_audit_keep_their_claims(me, reply):
    inherited(me, 8)
    me.box.archive.fail("metadata", reply, times=None, skip=3)
    result = repair(me)
    assert (result.status, kinds(result), mended(result)) == ("partial", ["all_copies_missing"] * 5, [])
    assert all(record.item_has_document for record in me.records.values())


def test_no_run_withdraws_or_repeats_a_copy_while_its_service_shows_none(me):
    archived(me, 3)
    confirm_on_hub(me)
    repair(me)
    me.wait(days=400)
    ledger = me.ledger_bytes
    me.box.archive.fail("metadata", NO_ITEM, times=None)
    me.box.wayback.fail("cdx", NO_FILES, times=None)
    me.box.wayback.fail("replay", 404, times=None)
    me.box.hub.fail("paths_info", NO_FILES, times=None)
    assert set(kinds(repair(me))) == {"all_copies_missing", "empty_listing"}
    result = me.run("backfill")
    assert (result.status, result.counters["verify_unchecked"]) == ("partial", 9)
    assert (me.ledger_bytes, len(me.box.archive.uploads)) == (ledger, 3)


def test_a_link_does_not_blame_its_row_while_no_item_shows(me):
    inherited(me, 6)
    me.box.archive.fail("metadata", NO_ITEM, times=None)
    assert set(kinds(me.weekly())) == {"all_copies_missing"}
    assert not any(record.archive.refusals for record in me.records.values())


@pytest.mark.parametrize("answers", [1, None], ids=["once", "always"])
def test_an_adopted_item_that_does_not_show_is_not_written_over(me, answers):
    inherited(me, 1)
    (gr,) = me.publish(1, seed=7)
    identifier, name = f"in.gov.maharashtra.gr.{gr.code}", f"{gr.code}.pdf"
    me.box.archive.add_item(identifier, {name: b"%PDF, as it first was"})
    me.put(row_of(gr))
    assert Adopt(me.context()).run().counters["items_recorded"] == 1
    me.box.archive.fail("metadata", NO_ITEM, times=answers)
    me.weekly()
    assert (identifier, name) not in me.box.archive.uploads
    me.box.clear_faults()
    me.weekly()
    assert [file.name for file in me.record(gr).archive.files] == [
        beside(name, me.record(gr).download.sha256)
    ]


@pytest.mark.parametrize("count", [1, 8])
def test_an_outage_that_ends_after_one_answer_loses_no_item(me, count):
    inherited(me, count)
    me.box.archive.fail("metadata", NO_ITEM)
    result = repair(me)
    assert (result.errors, mended(result), result.counters["archive_unverified"]) == ([], [], count)


@pytest.mark.parametrize(("count", "lost"), [(1, 1), (5, 5), (6, 5), (12, 4)])
def test_items_that_are_really_gone_are_found(me, count, lost):
    gone = inherited(me, count)[:lost]
    for gr in gone:
        item_of(me, gr).being_created = True
    assert mended(repair(me)) == sorted(gr.code for gr in gone)


def test_the_collection_is_witness_enough_when_every_item_is_lost(me):
    documents = inherited(me, 7)
    me.box.archive.items.clear()
    assert mended(repair(me)) == sorted(gr.code for gr in documents)


@pytest.mark.parametrize("routes", [["tree"], ["tree", "paths_info"]], ids=str)
def test_an_empty_listing_does_not_let_a_stale_ledger_replace_the_datasets(me, routes):
    published = {YEAR: lines(new_row("1"), new_row("2")), "README.md": b"The owner's card"}
    me.box.hub.seed(published)
    me.put(new_row("1"))
    add_pdfs(me, 1)
    for route in routes:
        me.box.hub.fail(route, NO_FILES, times=None, when=lambda _: me.box.hub.count("commit") > 1)
    assert kinds(sync(me)) == ["empty_listing"]
    assert published.items() <= me.box.hub.files.items()


def test_a_restore_does_not_take_an_empty_listing_for_no_change_log(me, tmp_path):
    me.box.hub.seed({YEAR: lines(ARCHIVED), "import/documents/changes/2026.jsonl": b"{}\n"})
    me.box.hub.fail("tree", NO_FILES, times=None, skip=1)
    assert faults(do(me, "restore", "--root", tmp_path / "new", code=1)) == [("", "empty_listing")]


def test_a_fetch_that_fails_once_does_not_skip_the_check_for_losses(box, tmp_path):
    os.environ |= PLAIN_GIT
    remote = Remote(tmp_path, box)
    clone = clone_with(remote, {YEAR: lines(ARCHIVED)}, {YEAR: b""})
    git(clone.root, "update-ref", "-d", "refs/remotes/origin/main")
    git(clone.root, "config", "remote.origin.uploadpack", "false")  # reading fails, and pushing works
    assert (kinds(push(clone)), remote.text(YEAR)) == (["git_failed"], ARCHIVED.to_line().decode())
