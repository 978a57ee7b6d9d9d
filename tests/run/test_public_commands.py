"""Every job of the specification can be imported, and a stage says which GRs it handled."""

import gr_pipeline
from tests.legacy.legacy import checkout, listed


def test_the_command_objects_run_from_the_package(me, tmp_path):
    (document,) = me.publish(1)
    (tmp_path / "pdfs").mkdir()
    (tmp_path / f"pdfs/{document.code}.pdf").write_bytes(document.content)
    context = me.context()
    results = [
        gr_pipeline.AppendLedger(context).run(str(checkout(me, merged_fetch=[listed(document)]))),
        gr_pipeline.ImportPdfs(context).run("pdfs", sync=False),
        gr_pipeline.BackfillLfsPath(context).run(),
        gr_pipeline.StatusReadme(context).run(),
        gr_pipeline.Validate(context).run(),
    ]
    assert [result.status for result in results] == ["ok"] * 5
    assert (me.root / me.record(document).lfs_path).read_bytes() == document.content


def test_a_result_lists_the_codes_behind_its_counters(me):
    gone, served = me.publish(2)
    me.box.portal.set_file(gone, None)
    result = me.daily()
    assert sorted(result.codes["crawl_new"]) == sorted([gone.code, served.code])
    assert result.codes["download_failed"] == [gone.code]
    for counter in ("download_downloaded", "wayback_captured", "archive_uploaded"):
        assert result.codes[counter] == [served.code]
    assert "codes" not in result.model_dump()
