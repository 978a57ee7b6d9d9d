"""Bringing existing PDFs in."""

import hashlib

import pytest

from gr_pipeline.ledger.record import State
from tests.pdfs.keeping import archived, canonical, counted, do, faults, flip_a_bit, older, stored, write
from tests.stand_ins import made_up_documents, made_up_pdf
from tests.support.rows import inherited_failure, inherited_upload, item_of, new_row, row_of

PDF, OTHER = made_up_pdf("imported"), made_up_pdf("other bytes")
CODE = new_row().unique_code
HOME = f"LFS/pdfs/mahfin/2026-03/{CODE}.pdf"
BACKFILLED = ("scanned", "updated", "unchanged", "set_non_null", "cleared_to_null")


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    return tmp_path / "source"


def bring(me, source, *options, code=0):
    return do(me, "import-pdfs", "--source", source, "--no-sync", *options, code=code)


@pytest.mark.parametrize(
    "name",
    [
        "{}.pdf",
        "{}...pdf",
        "{} (2).PDF",
        "a/b c/{}.pdf",
        "{}.pdf.pdf",
        " {} .Pdf",
        "{}\u200d.pdf",
        "GR_{}_copy.pdf",
    ],
)
def test_names_as_people_save_them_give_the_same_result(me, source, name):
    me.put(new_row())
    original = write(source, name.format(CODE), PDF)
    assert counted(bring(me, source), "scanned", "imported") == (1, 1)
    row = me.record(CODE)
    assert (stored(me), original.read_bytes(), original.stat().st_nlink) == ({HOME: PDF}, PDF, 1)
    assert (row.lfs_path, row.state, row.download.source) == (HOME, State.DOWNLOAD_SUCCESS, "local")
    assert (row.download.sha256, row.download.size) == (hashlib.sha256(PDF).hexdigest(), len(PDF))


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("rkvy", "rkvy (2).PDF"),
        ("19950202", "19950202...pdf"),
        ("GR 19.11", "GR 19.11.pdf"),
        ("परिपत्रक", "परिपत्रक.pdf"),
    ],
)
def test_odd_keys_are_found_and_an_unknown_date_has_its_folder(me, source, key, name):
    me.put(new_row(key, day=None).with_changes(department_code="finance_department"))
    write(source, name, PDF)
    bring(me, source)
    assert me.record(key).lfs_path.startswith("LFS/pdfs/mahfin/unknown/")
    assert stored(me) == {me.record(key).lfs_path: PDF}
    assert counted(do(me, "scan"), "orphans", "misplaced") == (0, 0)


def test_of_two_grs_with_one_code_none_is_guessed(me, source):
    twin = new_row(f"{CODE}-0123abcd").with_changes(source_url=f"https://portal.invalid/{CODE}...pdf")
    me.put(new_row(), twin)
    write(source, f"{CODE}.pdf", PDF), write(source, f"{CODE}...pdf", OTHER)
    write(source, f"{CODE} (2).pdf", made_up_pdf("whose?"))
    assert faults(bring(me, source)) == [(f"{CODE} (2).pdf", "ambiguous_name")]
    assert stored(me) == {HOME: PDF, HOME.replace(CODE, twin.unique_code): OTHER}


def test_what_is_skipped_is_reported_and_a_missing_file_is_no_longer_named(me, source):
    unnamed = new_row("202603020000000099").with_changes(lfs_path="LFS/pdfs/absent.pdf")
    me.put(new_row().with_changes(lfs_path=HOME), unnamed)
    write(source, f"{CODE}.pdf", b"<html>404</html>"), write(source, "199901010000000001.pdf", PDF)
    write(source, "notes.txt", b""), write(source, f"._{CODE}.pdf", b"")
    result = bring(me, source)
    assert faults(result) == [("199901010000000001.pdf", "not_in_ledger"), (f"{CODE}.pdf", "not_a_pdf")]
    assert (stored(me), me.record(CODE).lfs_path, me.record(unnamed.unique_code)) == ({}, None, unnamed)


def test_other_bytes_go_beside_and_a_second_import_changes_nothing(me, source):
    me.put(new_row())
    (
        write(source, f"{CODE} (2).pdf", OTHER),
        write(source, f"{CODE}.pdf", PDF),
        write(source, f"z/{CODE}.pdf", PDF),
    )
    names = ("imported", "unchanged", "conflicts")
    assert counted(bring(me, source, "--dry-run"), *names) == counted(bring(me, source), *names) == (1, 1, 1)
    files, ledger = stored(me), me.ledger_bytes
    assert (files[HOME], sorted(files.values()), me.record(CODE).lfs_path) == (
        PDF,
        sorted([PDF, OTHER]),
        HOME,
    )
    assert counted(bring(me, source), *names) == (0, 2, 1)
    assert (stored(me), me.ledger_bytes) == (files, ledger)


def test_a_file_that_was_there_before_is_not_overwritten(me, source):
    me.put(new_row().with_changes(lfs_path=HOME))
    write(me.root, HOME, OTHER), write(source, f"{CODE}.pdf", PDF)
    assert counted(bring(me, source), "conflicts") == (1,)
    assert (stored(me)[HOME], me.record(CODE).download.sha256) == (OTHER, None)


def test_a_good_copy_takes_the_place_of_a_damaged_one_which_is_kept(me, source):
    (gr,) = archived(me, 1)
    spoilt = flip_a_bit(me.root / canonical(gr))
    write(source, f"{gr.code}.pdf", gr.content)
    bring(me, source)
    assert (stored(me)[canonical(gr)], spoilt in stored(me).values()) == (gr.content, True)


def test_inherited_rows_keep_their_state_and_nothing_is_uploaded_twice(me, source):
    uploaded, failed = made_up_documents(2)
    me.put(inherited_upload(me, uploaded), inherited_failure(failed))
    for gr in (uploaded, failed):
        write(source, f"{gr.code}.pdf", gr.content)
    bring(me, source)
    assert me.record(uploaded).state is State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL
    me.run("weekly", "archive")
    assert (len(me.box.archive.uploads), item_of(me, failed).files) == (
        1,
        {f"{failed.code}.pdf": failed.content},
    )


def test_the_sync_follows_or_the_user_is_told_why_not(me, source):
    me.put(new_row())
    write(source, f"{CODE}.pdf", PDF)
    repo = me.env["GR_HF_REPO"]
    me.unset("GR_HF_REPO")
    assert "Set GR_HF_REPO" in do(me, "import-pdfs", "--source", source)["notes"][-1]
    me.env["GR_HF_REPO"], me.box.hub.read_only = repo, True
    assert "The import is saved" in do(me, "import-pdfs", "--source", source, code=1)["notes"][-1]
    me.box.hub.read_only = False
    do(me, "import-pdfs", "--source", source)
    assert me.box.hub.files[HOME] == PDF


def test_a_wrong_source_or_a_full_disk_is_named(me, source):
    assert "is not a folder" in bring(me, source / "absent", code=2)["errors"][0]["message"]
    assert "holds no file" in bring(me, source)["warnings"][0]
    me.put(new_row())
    write(source, f"{CODE}.pdf", PDF)
    me.env["GR_MIN_FREE_MB"] = str(10**9)
    assert (faults(bring(me, source, code=1)), stored(me)) == ([("", "disk_full")], {})


def test_backfill_prefers_the_canonical_path_and_finds_the_older_folder(me):
    both, old, gone, never = documents = made_up_documents(4)
    me.put(*(inherited_upload(me, gr).with_changes(lfs_path=older(gr)) for gr in (both, gone)), row_of(never))
    me.put(inherited_upload(me, old))
    for gr, path in ((both, older(both)), (both, canonical(both)), (old, older(old))):
        write(me.root, path, gr.content)
    before = me.records
    assert counted(do(me, "backfill-lfs-path"), *BACKFILLED) == (4, 3, 1, 2, 1)
    assert [me.record(gr).lfs_path for gr in documents] == [canonical(both), older(old), None, None]
    for key, row in me.records.items():
        assert (
            row.with_changes(lfs_path=before[key].lfs_path, updated_at_utc=before[key].updated_at_utc)
            == before[key]
        )
    assert counted(do(me, "backfill-lfs-path"), *BACKFILLED) == (4, 0, 4, 0, 0)


def test_backfill_refuses_to_clear_more_than_it_confirms(me):
    kept, *gone = archived(me, 3)
    for gr in gone:
        (me.root / canonical(gr)).unlink()
    ledger = me.ledger_bytes
    assert "--force" in do(me, "backfill-lfs-path", code=1)["errors"][0]["message"]
    assert me.ledger_bytes == ledger
    assert counted(do(me, "backfill-lfs-path", "--force"), "cleared_to_null") == (2,)
    assert (me.record(kept).lfs_path, bool(me.record(gone[0]).download.sha256)) == (canonical(kept), True)


def test_backfill_does_not_take_other_bytes_for_the_recorded_ones(me):
    replaced, damaged = archived(me, 2)
    (me.root / canonical(replaced)).unlink()
    write(me.root, older(replaced), OTHER)
    flip_a_bit(me.root / canonical(damaged))
    assert "audit" in do(me, "backfill-lfs-path")["warnings"][0]
    assert (me.record(replaced).lfs_path, me.record(damaged).lfs_path) == (None, canonical(damaged))
