"""`move-in` keeps what each earlier program achieved, whichever ledger it starts from."""

import json
import tarfile

import pytest

from gr_pipeline.ledger.record import State
from gr_pipeline.ledger.versions import without_item
from gr_pipeline.reading.export import legacy_row
from gr_pipeline.sources.maharashtra.source import base_key
from tests.legacy.legacy import PREFIX, checkout, exported, link_of, listed, looked_up, uploaded
from tests.legacy.test_move_in import move_in, next_step, with_ledger
from tests.support.real_data import real
from tests.support.rows import row_of


@pytest.fixture(autouse=True)
def _the_move_ends_at_adopt(me):
    me.box.archive.stop()


def split(me, document, **results):
    """Add a GR to the three folders of a made-up mahgetNewGRs."""
    row = json.loads(row_of(document).to_line())
    for name in ("state", "lfs_path", "attempt_counts", "download", "wayback", "archive"):
        del row[name]
    parts = {"urlinfos": row, "uploadinfos": results, "pdfinfos": {"file_size": 4321}}
    for name, fields in parts.items():
        path = me.root.parent / "theirs/import" / name / "2026.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            print(json.dumps({"record_key": document.code} | fields), file=file)
    return me.root.parent / "theirs"


def all_done(document):
    done = {"status": "success", "attempts": 1}
    return {
        "state": "ARCHIVE_UPLOADED_WITH_WAYBACK_URL",
        "download": done,
        "wayback": done | {"url": link_of(document)},
        "archive": done | {"identifier": PREFIX + document.code},
        "hf": {"status": "success", "path": f"LFS/mahGRs/pdfs/{document.code}.pdf"},
    }


def test_the_split_ledgers_bring_their_newer_rows_results_and_hub_paths(me):
    late, new, known = me.publish(3)
    source = with_ledger(me, [known])
    split(me, known, **all_done(known))
    split(me, new, **all_done(new))
    result = move_in(me, source, uploads_stopped=False)
    assert (result.counters["split_added"], result.counters["split_updated"]) == (1, 1)
    assert "uploadinfos/" in result.notes[0]
    split(me, late, **all_done(late))  # the old program ran once more before it was stopped
    assert next_step(move_in(me, source)) == "adopt"
    for document in (late, new, known):
        record = me.record(document)
        assert record.state is State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL
        assert record.lfs_path == f"LFS/mahGRs/pdfs/{document.code}.pdf"
    assert (me.record(new).download.size, me.type("validate").code) == (4321, 0)


def test_split_ledgers_need_no_grinfo_and_a_gap_in_them_is_named(me):
    (document,) = me.publish(1)
    source = split(me, document)
    (source / "import/uploadinfos/2026.jsonl").write_text("")
    assert "has no results for 1 GRs" in move_in(me, source).warnings[0]
    assert me.record(document).state is State.FETCHED


@pytest.mark.parametrize(
    ("folder", "line", "said"),
    [
        ("uploadinfos", '{"record_key": "7"}', "urlinfos/ lacks it"),
        ("uploadinfos", "<<<<<<< HEAD", "line 2, cannot be read"),
        ("urlinfos", '{"record_key": "7"}', "is no GR (title"),
    ],
)
def test_a_damaged_split_ledger_stops_the_move(me, folder, line, said):
    source = split(me, me.publish(1)[0])
    with (source / "import" / folder / "2026.jsonl").open("a") as file:
        print(line, file=file)
    result = move_in(me, source)
    assert (next_step(result), said in result.errors[0].message) == ("ledger", True)


def test_an_older_ledger_gains_the_successes_of_mahgetgr(me):
    undescribed, appended, only_exported, known = me.publish(4)
    failed = row_of(only_exported)
    failure = failed.archive.with_changes(status="failed", error="archive_upload_failed")
    me.put(row_of(known), failed.with_changes(archive=failure))
    old = checkout(
        me,
        merged_fetch=[listed(appended), listed(known)],
        archive=[uploaded(appended), uploaded(known)],
        wayback=[looked_up(undescribed)],
        GRs=[exported(only_exported, True)],
    )
    move_in(me, old)
    assert [me.record(it).item_has_document for it in (appended, only_exported, known)] == [True] * 3
    assert me.record(undescribed).wayback.url == link_of(undescribed)


def test_an_upload_outranks_an_item_that_was_recorded_without_its_document(me):
    (document,) = me.publish(1)
    item = {"status": "success", "identifier": PREFIX + document.code}
    source = split(me, document, state="ARCHIVE_UPLOADED_WITHOUT_DOCUMENT", archive=item)
    move_in(me, source, checkout(me, archive=[uploaded(document)]))
    assert me.record(document).state is State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL


def test_a_claim_that_was_withdrawn_does_not_come_back(me):
    (document,) = me.publish(1)
    me.put(without_item(row_of(document), me.context().now()))
    move_in(me, split(me, document, **all_done(document)), checkout(me, archive=[uploaded(document)]))
    assert not me.record(document).archive.ok


@pytest.mark.slow
def test_the_real_files_lose_no_success(me, tmp_path):
    me.box.portal.stop()
    with tarfile.open(real("legacy/mahgetNewGRs.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    assert next_step(move_in(me, tmp_path / "mahgetNewGRs", real("legacy/mahgetGR"))) == "crawl"
    records, settings = {record.key: record for record in me.records.values()}, me.context().settings

    uploads = (tmp_path / "mahgetNewGRs/import/uploadinfos").iterdir()
    for theirs in (json.loads(line) for path in uploads for line in path.read_bytes().splitlines()):
        ours = records[theirs["record_key"]]
        assert ours.lfs_path == theirs["hf"]["path"]
        for stage in ("download", "wayback", "archive"):
            assert ours.result(stage).ok or theirs[stage]["status"] != "success"

    denied = []
    for theirs in json.loads(real("legacy/mahgetGR/export/orgpedia_mahgetGR/GRs.json").read_bytes()):
        record = records.get(base_key(theirs["Unique Code"], theirs["Download"]))
        for holder in ("archive", "wayback"):
            if theirs[holder]["status"] and not (record and legacy_row(record, settings)[holder]["status"]):
                denied.append((holder, record and record.result(holder).error))
    assert set(denied) <= {("wayback", "captured_http_404")}  # an error page is no copy
