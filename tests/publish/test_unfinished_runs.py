"""A sync replaces no file, so it sends none that a run may still write."""

from gr_pipeline.run.session import open_session
from gr_pipeline.workspace.run_files import RunFiles
from tests.support.syncing import sync, under, write


def test_a_sync_after_an_import_works_and_sends_the_imports_final_result(me, hub, tmp_path):
    (document,) = me.publish(1)
    me.monthly()
    (folder := tmp_path / "pdfs").mkdir()
    (folder / f"{document.code}.pdf").write_bytes(document.content)
    assert me.type("import-pdfs", "--source", folder).code == 0
    assert (len(under("LFS/pdfs/", hub.files)), under("LFS/runs/import-pdfs/", hub.files)) == (1, {})
    assert (me.type("sync-hf").code, under("LFS/", hub.files)) == (0, under("LFS/", me.files()))
    assert any(b"sync_lfs_files" in it for it in under("LFS/runs/import-pdfs/", hub.files).values())


def test_an_open_run_waits_and_a_killed_one_is_sent(me, hub):
    for run in ("open", "killed"):
        write(me, f"LFS/runs/daily/{run}/run.log", b"a line\n")
    write(me, "LFS/runs/daily/killed/.open", b"")
    with RunFiles(me.workspace.runs / "daily/open").kept_open():
        assert (sync(me).status, list(under("LFS/", hub.files))) == ("ok", ["LFS/runs/daily/killed/run.log"])
    assert sync(me).counters["lfs_files"] == 1


def test_a_runs_published_files_name_no_folder_of_this_machine(me):
    with open_session(me.context(), "scan") as session:
        session.result.ended_by(PermissionError(13, "Permission denied", str(me.root / "LFS/pdfs/1.pdf")))
        session.result.warn(f"{me.root}/import is odd")
    written = [path.read_text() for path in session.files.folder.iterdir()]
    assert [("LFS/pdfs/1.pdf" in text, str(me.root) in text) for text in written] == [(True, False)] * 2
