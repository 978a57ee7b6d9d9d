"""Inherited rows name files that no hash can vouch for."""

import pytest

from gr_pipeline.ledger.record import Wayback
from tests.pdfs.keeping import do, faults, flip_a_bit, older, put_on_hub, write
from tests.support.rows import inherited_upload


@pytest.fixture
def gr(me):
    (gr,) = me.publish(1)
    me.put(inherited_upload(me, gr).with_changes(lfs_path=older(gr)))
    write(me.root, older(gr), gr.content)
    return gr


def test_a_file_is_not_verified_by_the_copy_that_the_dataset_has_from_it(me, gr):
    flip_a_bit(me.root / older(gr))
    do(me, "sync-hf"), do(me, "plan")
    assert "differs from the copy on archive.org" in do(me, "download")["warnings"][0]
    assert (me.root / me.record(gr).lfs_path).read_bytes() == gr.content


def test_a_sync_does_not_replace_the_datasets_file_on_no_evidence(me, gr):
    put_on_hub(me, {older(gr): gr.content})
    write(me.root, older(gr), gr.content[:100])
    assert faults(do(me, "sync-hf", code=1)) == [(older(gr), "unverified")]
    do(me, "plan"), do(me, "download")
    assert "not a whole PDF" in do(me, "sync-hf", code=1)["errors"][0]["message"]
    assert me.box.hub.files[older(gr)] == me.box.hub.files[me.record(gr).lfs_path] == gr.content


def test_bytes_that_differ_from_the_rows_capture_are_reported(me, gr):
    capture = Wayback(status="success", url="https://wayback.invalid/web/1/a.pdf", archive_sha1="A" * 32)
    me.put(me.record(gr).with_changes(wayback=capture))
    do(me, "plan")
    assert "does not have its capture's digest" in do(me, "download")["warnings"][0]


def test_runs_shows_an_import_whose_sync_failed_as_failed(me, gr, tmp_path):
    write(tmp_path, f"old/{gr.code}.pdf", gr.content)
    me.env["HF_TOKEN"] = "hf_not_the_right_one"
    do(me, "import-pdfs", "--source", tmp_path / "old", code=1)
    assert do(me, "runs")["tables"]["runs"][0]["status"] == "failed"
