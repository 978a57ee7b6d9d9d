"""The inventory, and moving misplaced files."""

import hashlib
import multiprocessing
import os
import signal

import pytest

from gr_pipeline.ledger.writer import LedgerWriter
from gr_pipeline.pdfs.tidy import Sort
from gr_pipeline.workspace import pdf_files
from tests.pdfs.keeping import (
    archived,
    canonical,
    confirm_on_hub,
    counted,
    do,
    faults,
    flip_a_bit,
    lines,
    move,
    older,
    put_on_hub,
    stored,
    with_two_versions,
    write,
)
from tests.stand_ins import made_up_documents, made_up_pdf
from tests.support.rows import inherited_upload

OTHER = made_up_pdf("other bytes")


def inventory(me):
    return {file["path"]: file for file in lines(me.workspace.documents / "inventory.jsonl")}


def test_only_what_changed_is_hashed_again(me):
    changed, gone, kept = archived(me, 3)
    assert counted(do(me, "scan"), "files", "hashed") == (3, 3)
    assert inventory(me)[canonical(kept)] == {
        "path": canonical(kept),
        "sha256": hashlib.sha256(kept.content).hexdigest(),
        "size": len(kept.content),
        "mtime_ns": (me.root / canonical(kept)).stat().st_mtime_ns,
        "unique_code": kept.code,
    }
    assert counted(do(me, "scan"), "files", "hashed") == (3, 0)
    flip_a_bit(me.root / canonical(changed))
    (me.root / canonical(gone)).unlink()
    assert counted(do(me, "scan"), "files", "hashed", "corrupt") == (2, 1, 1)


def test_a_damaged_inventory_costs_only_hashing(me):
    archived(me, 2)
    do(me, "scan")
    path = me.workspace.documents / "inventory.jsonl"
    path.write_bytes(path.read_bytes()[:-30] + b'\n[]\n{"path": 1}\n\xff\n')
    assert counted(do(me, "scan"), "files", "hashed") == (2, 1)


def test_orphans_and_misplaced_files_are_listed_and_versions_are_neither(me):
    gr = with_two_versions(me, OTHER)
    write(me.root, "LFS/pdfs/nobody.pdf", made_up_pdf("nobody's"))
    write(me.root, os.fsdecode(b"LFS/pdfs/\xff.pdf"), made_up_pdf("not UTF-8"))
    write(me.root, "LFS/Scan 1.PDF", gr.content)
    for unfinished in (".portal.part", ".portal.meta.json", ".0123abcd.damaged"):
        write(me.root, canonical(gr) + unfinished, b"x")
    (me.root / "LFS/pdfs/loop").symlink_to(me.root / "LFS")
    result = do(me, "scan")
    assert counted(result, "files", "orphans", "other_bytes") == (5, 2, 0)
    assert result["tables"]["misplaced"] == [{"path": "LFS/Scan 1.PDF", "unique_code": gr.code}]
    assert {"path": "LFS/pdfs/nobody.pdf"} in result["tables"]["orphans"]


def test_a_file_that_cannot_be_read_is_reported(me):
    archived(me, 1)
    (me.root / "LFS/pdfs/dangling.pdf").symlink_to("nowhere")
    result = do(me, "scan", code=1)
    assert (faults(result), counted(result, "files")) == ([("LFS/pdfs/dangling.pdf", "unreadable")], (1,))


def test_misplaced_versions_go_home_and_no_row_changes(me):
    gr = with_two_versions(me, OTHER)
    files, ledger = stored(me), me.ledger_bytes
    move(me, canonical(gr), "LFS/pdfs/elsewhere/first.pdf")
    move(me, me.record(gr).versions[1].path, f"LFS/pdfs/mahedu/{gr.code} (2).PDF")
    assert counted(do(me, "sort"), "moved", "rows_updated") == (2, 0)
    assert (stored(me), me.ledger_bytes, set(inventory(me))) == (files, ledger, set(files))
    assert counted(do(me, "scan"), "misplaced", "hashed") == (0, 0)


def test_the_older_folder_is_sorted_and_the_hub_is_no_longer_claimed(me):
    hashed, inherited = me.publish(2)
    me.put(inherited_upload(me, inherited).with_changes(lfs_path=older(inherited)))
    me.daily()
    move(me, canonical(hashed), older(hashed))
    write(me.root, older(inherited), inherited.content)
    do(me, "backfill-lfs-path")
    put_on_hub(me, stored(me))
    me.run("weekly", "gr-site")
    assert (me.record(hashed).download.on_hub, me.record(hashed).lfs_path) == (True, older(hashed))
    state = me.record(inherited).state
    assert counted(do(me, "sort"), "moved", "rows_updated") == (2, 2)
    assert stored(me) == {canonical(gr): gr.content for gr in (hashed, inherited)}
    assert not (me.root / "LFS/mahGRs").exists()
    row = me.record(hashed)
    assert (row.lfs_path, row.download.path, row.download.on_hub) == (canonical(hashed),) * 2 + (None,)
    assert (me.record(inherited).lfs_path, me.record(inherited).state) == (canonical(inherited), state)
    confirm = do(me, "audit", "--remote")
    assert counted(confirm, "hub_unsynced", "faults") == (2, 0)


def test_sort_never_overwrites_different_bytes(me):
    damaged, extra = archived(me, 2)
    confirm_on_hub(me)
    write(me.root, older(damaged), damaged.content)
    spoilt = flip_a_bit(me.root / canonical(damaged))
    write(me.root, older(extra), OTHER)
    ledger = me.ledger_bytes
    result = do(me, "sort")
    assert (faults(result), me.ledger_bytes) == ([(older(damaged), "conflict")], ledger)
    assert stored(me) == {
        canonical(damaged): spoilt,
        older(damaged): damaged.content,
        canonical(extra): extra.content,
        canonical(extra).replace(".pdf", f".{hashlib.sha256(OTHER).hexdigest()[:8]}.pdf"): OTHER,
    }


def test_a_duplicate_goes_only_if_the_other_really_has_its_bytes(me):
    (gr,) = archived(me, 1)
    write(me.root, older(gr), gr.content)
    do(me, "scan")
    home = me.root / canonical(gr)
    stamp = home.stat().st_mtime_ns
    flip_a_bit(home)
    os.utime(home, ns=(stamp, stamp))
    assert faults(do(me, "sort")) == [(older(gr), "changed")]
    assert stored(me)[older(gr)] == gr.content


def test_a_folder_that_is_a_link_to_the_canonical_one_loses_nothing(me):
    (gr,) = archived(me, 1)
    (me.root / "LFS/mahGRs").mkdir()
    (me.root / "LFS/mahGRs/pdfs").symlink_to(me.root / "LFS/pdfs")
    do(me, "sort")
    assert (me.root / canonical(gr)).read_bytes() == gr.content


def test_a_disk_without_hard_links_is_sorted_by_copying(me, monkeypatch):
    (gr,) = archived(me, 1)
    move(me, canonical(gr), older(gr))

    def refuse(*_):
        raise OSError(18, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", refuse)
    do(me, "sort")
    assert stored(me) == {canonical(gr): gr.content}


def _sort_until(context, owner, name, calls):
    real, made = getattr(owner, name), []

    def die_in_time(*arguments, **options):
        made.append(name)
        if len(made) == calls:
            os.kill(os.getpid(), signal.SIGKILL)
        return real(*arguments, **options)

    setattr(owner, name, die_in_time)
    Sort(context).run()


@pytest.mark.parametrize(
    "moment",
    [(pdf_files, "duplicate", 2), (LedgerWriter, "save", 1), (pdf_files, "drop_name", 2)],
    ids=lambda at: at[1],
)
def test_after_a_kill_every_row_names_a_file_and_the_next_sort_finishes(me, moment):
    documents = made_up_documents(3)
    me.put(*(inherited_upload(me, gr).with_changes(lfs_path=older(gr)) for gr in documents))
    for gr in documents:
        write(me.root, older(gr), gr.content)
    child = multiprocessing.get_context("fork").Process(target=_sort_until, args=(me.context(), *moment))
    child.start(), child.join()
    assert child.exitcode == -signal.SIGKILL
    assert all((me.root / me.record(gr).lfs_path).read_bytes() == gr.content for gr in documents)
    do(me, "sort")
    assert stored(me) == {me.record(gr).lfs_path: gr.content for gr in documents}
    assert set(stored(me)) == set(map(canonical, documents))


def test_a_dry_run_writes_nothing(me, tmp_path):
    moved, deleted = archived(me, 2)
    move(me, canonical(moved), older(moved))
    write(tmp_path, f"in/{deleted.code}.pdf", deleted.content)
    (me.root / canonical(deleted)).unlink()
    do(me, "plan")
    (me.workspace.documents / "inventory.jsonl").unlink()
    before = me.files()
    for command in ("scan", "sort", "plan", "download", "backfill-lfs-path", "import-pdfs --source in"):
        assert do(me, *command.split(), "--dry-run")["dry_run"]
        assert (me.files(), me.box.hub.files.keys() - {".gitattributes"}) == (before, set()), command
