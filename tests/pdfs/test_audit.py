"""Auditing this machine."""

import os
import shutil
from datetime import date

import pytest

from gr_pipeline.pdfs.audit import parse_slice
from tests.pdfs.keeping import archived, canonical, counted, do, faults, flip_a_bit, move, older, stored
from tests.stand_ins import made_up_pdf
from tests.support.rows import inherited_upload, new_row


def test_a_flipped_bit_is_found_whatever_the_inventory_says_and_is_mended(me):
    gr, _ = archived(me, 2)
    do(me, "scan")
    path = me.root / canonical(gr)
    stamp = path.stat().st_mtime_ns
    spoilt = flip_a_bit(path)
    os.utime(path, ns=(stamp, stamp))
    before = me.files()
    assert faults(do(me, "audit", code=1)) == [(gr.code, "local_corrupt")]
    assert faults(do(me, "audit", "--repair", "--dry-run", code=1)) == [(gr.code, "local_corrupt")]
    assert me.files() == before
    assert counted(do(me, "audit", "--repair"), "faults", "mended") == (1, 1)
    assert [data for name, data in stored(me).items() if name.endswith(".damaged")] == [spoilt]
    assert (path.read_bytes(), counted(do(me, "audit"), "verified")) == (gr.content, (2,))


def test_an_audit_needs_no_lock_and_a_repair_does(me):
    archived(me, 1)
    with me.workspace.lock.held_by("another run"):
        assert counted(do(me, "audit", "--remote"), "verified", "archive_verified") == (1, 1)
        assert faults(do(me, "audit", "--repair", code=1)) == [("", "workspace")]


def test_absent_files_and_rows_without_a_hash_are_counted_and_no_fault(me):
    gone, _ = archived(me, 2)
    me.put(inherited_upload(me, me.publish(1, seed=1)[0]))
    (me.root / canonical(gone)).unlink()
    assert counted(do(me, "audit"), "records", "verified", "absent", "unverified") == (3, 1, 1, 1)


@pytest.mark.parametrize("evidence", ["most are here", "downloaded here", "scanned here"])
def test_a_deleted_file_comes_back(me, evidence):
    documents = archived(me, 3)
    files = stored(me)
    if evidence == "scanned here":
        do(me, "scan")
    if evidence != "downloaded here":
        shutil.rmtree(me.workspace.runs)
    for gr in documents[:1] if evidence == "most are here" else documents:
        (me.root / canonical(gr)).unlink()
    result = do(me, "audit", "--repair")
    assert (stored(me), {row["fault"] for row in result["tables"]["mended"]}) == (files, {"local_missing"})


def test_a_repair_does_not_fill_an_empty_runner(me):
    archived(me, 3)
    shutil.rmtree(me.workspace.lfs)
    result = do(me, "audit", "--remote", "--repair")
    assert (counted(result, "absent", "faults"), stored(me)) == ((3, 0), {})
    assert all(record.lfs_path for record in me.records.values())


def test_a_misplaced_file_that_is_the_last_copy_mends_its_place(me):
    (gr,) = archived(me, 1)
    move(me, canonical(gr), older(gr))
    me.box.stop()
    do(me, "audit", "--repair")
    assert stored(me)[canonical(gr)] == gr.content


def test_a_repair_takes_no_other_bytes_and_says_that_it_failed(me):
    (gr,) = archived(me, 1)
    spoilt = flip_a_bit(me.root / canonical(gr))
    me.box.archive.items.clear()
    me.box.portal.set_file(gr, made_up_pdf("changed"))
    me.box.wayback.fail("replay", 404, times=None)
    ledger = me.ledger_bytes
    (error,) = do(me, "audit", "--repair", code=1)["errors"]
    assert (error["kind"], "portal: other_bytes" in error["message"]) == ("local_corrupt", True)
    assert (stored(me), me.ledger_bytes) == ({canonical(gr): spoilt}, ledger)


def test_a_repair_that_runs_out_of_budget_does_not_pass(me):
    for gr in archived(me, 2):
        flip_a_bit(me.root / canonical(gr))
    assert counted(do(me, "audit", "--repair", "--max-bytes", "1", code=1), "faults", "mended") == (2, 1)


def test_a_path_outside_lfs_is_a_fault(me):
    me.put(row := new_row().with_changes(lfs_path="../outside.pdf"))
    assert faults(do(me, "audit", "--repair", code=1)) == [(row.unique_code, "bad_path")]


def test_the_slices_cover_every_record_once(me):
    for gr in (documents := archived(me, 8)):
        flip_a_bit(me.root / canonical(gr))
    parts = [faults(me.type("audit", "--slice", f"{part}/3", "--json").json) for part in (1, 2, 3)]
    assert sorted(key for part in parts for key, _ in part) == sorted(gr.code for gr in documents)
    assert max(map(len, parts)) < 8


@pytest.mark.parametrize(("day", "part"), [("2026-01-01", 1), ("2026-12-25", 52), ("2026-12-31", 1)])
def test_the_automatic_slice_follows_the_iso_week(day, part):
    assert parse_slice("auto", date.fromisoformat(day)) == (part, 52)
