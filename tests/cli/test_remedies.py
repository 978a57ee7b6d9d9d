"""The playbook's remedies work. Those of the other kinds are tested beside their causes."""

import pytest

from tests.legacy.legacy import checkout, listed
from tests.stand_ins import made_up_pdf

pytestmark = pytest.mark.slow


def kinds(typed):
    return {error["kind"] for error in typed.json["errors"]}


def run(me, command, *options):
    return me.type(command, "--no-prefect", "--json", *options)


def test_recent_failed_needs_only_the_next_daily_run(me):
    documents = me.publish(5, newest=me.clock.today())
    me.box.portal.fail("pdf", 404, times=None)
    assert "recent_failed" in kinds(run(me, "daily"))
    me.box.clear_faults()
    assert run(me, "daily").json["counters"]["archive_uploaded"] == len(documents)


def test_no_token_is_mended_by_setting_it(me):
    me.publish(1)
    me.monthly()
    token = me.env["HF_TOKEN"]
    me.unset("HF_TOKEN")
    assert "no_token" in kinds(run(me, "backfill"))
    me.env["HF_TOKEN"] = token
    assert run(me, "backfill").code == 0
    assert any(path.endswith(".pdf") for path in me.box.hub.files)


def test_a_capture_that_was_given_up_for_its_bytes_is_made_again_after_requeue(me):
    (document,) = me.publish(1, newest=me.clock.today())
    wayback = me.box.wayback
    wayback.now, wayback.cut_captures_at = me.clock.now, 50
    for _ in range(3):
        me.daily()
        me.wait(days=3)
    assert me.record(document).wayback.error_code == "capture_mismatch"
    wayback.cut_captures_at = None
    me.weekly()
    assert not me.record(document).wayback.ok
    assert me.type("requeue", "--error", "capture_mismatch", "--json").json["counters"]["requeued"] == 1
    me.weekly()
    me.weekly()
    assert me.record(document).download.wayback_verified_on


def test_not_on_hub_ends_after_a_sync_and_a_run(me):
    me.publish(1, newest=me.clock.today())
    me.wait(days=-4)
    me.daily()
    assert "not_on_hub" in kinds(me.type("status", "--check", "--json"))
    assert me.type("sync-hf", "--backend", "lfs").code == 0
    run(me, "daily")
    assert "not_on_hub" not in kinds(me.type("status", "--check", "--json"))


def test_no_ledger_is_mended_by_a_sync(me):
    me.publish(1)
    me.monthly()
    restore = ("restore", "--root", me.root.parent / "restored", "--json")
    assert kinds(me.type(*restore)) == {"no_ledger"}
    me.type("sync-hf", "--backend", "lfs")
    assert me.type(*restore).code == 0


def test_a_failed_trial_passes_once_there_is_a_gr_with_a_pdf(me):
    (gone,) = me.publish(1)
    me.box.portal.set_file(gone, None)
    source = checkout(me, merged_fetch=[listed(gone)])
    move_in = ("move-in", "--source", source, "--uploads-stopped", "--json")
    assert "trial_failed" in kinds(me.type(*move_in))
    me.publish(1, seed=1, newest=me.clock.today())
    run(me, "daily", "--limit", "0")
    assert (me.type(*move_in).code, len(me.box.archive.items)) == (0, 1)


def test_pdfs_that_backfill_left_unread_are_read_later_even_if_one_is_damaged(me):
    me.publish(1)
    me.monthly()
    run(me, "backfill")
    assert [me.type(command).code for command in ("plan", "download")] == [0, 0]
    (pdf,) = me.root.glob("LFS/pdfs/*/*/*.pdf")
    pdf.write_bytes(made_up_pdf("other bytes"))
    assert "not the recorded one" in me.type("extract", "--json").json["warnings"][0]
    assert me.type("audit", "--repair").code == 0
    assert me.type("extract", "--json").json["counters"]["read"] == 1
