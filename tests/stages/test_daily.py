"""The daily workflow, from the portal to archive.org."""

import base64
import hashlib
import json
import lzma
import tarfile
from datetime import date

import pytest

from gr_pipeline.ledger.record import State
from gr_pipeline.sources.maharashtra.source import base_key
from tests.stand_ins import Document, credentials, replies
from tests.support.archivist import Archivist
from tests.support.recorded import serve_complete_departments
from tests.support.rows import item_of, row_of

ARCHIVED = State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL


def test_a_new_gr_is_recorded_downloaded_captured_and_archived(me):
    (gr,) = me.publish(1)
    assert me.daily().status == "ok"
    row, item = me.record(gr), item_of(me, gr)
    assert (row.state, row.first_seen_run_type, row.department_code) == (ARCHIVED, "daily", "mahfin")
    assert row.lfs_path == f"LFS/pdfs/mahfin/2026-03/{gr.code}.pdf"
    assert (me.root / row.lfs_path).read_bytes() == item.files[f"{gr.code}.pdf"] == gr.content
    assert (row.download.sha256, row.download.size) == (
        hashlib.sha256(gr.content).hexdigest(),
        len(gr.content),
    )
    assert base64.b32decode(row.download.hash) == hashlib.sha1(gr.content).digest()
    (capture,) = me.box.wayback.captures
    assert row.wayback.url == f"{me.box.wayback.url}/web/{capture.timestamp}/{row.source_url}"
    assert row.archive.url == f"{me.box.archive.url}/details/{item.identifier}"
    assert me.box.portal.violations == []
    assert all(not service.unknown for service in me.box.services)


def test_an_item_follows_the_published_convention_and_its_title_stays_text(me):
    gr = Document("05", "202603021200000005", "<script>निधी</script> & \x0b more", date(2026, 3, 2))
    me.box.portal.publish(gr)
    me.trim_dropdown()
    me.daily()
    row, metadata = me.record(gr), dict(item_of(me, gr).metadata)
    assert "&lt;script&gt;निधी&lt;/script&gt; &amp;" in metadata.pop("description")
    assert {name: metadata[name] for name in metadata.keys() - {"uploader", "identifier", "scanner"}} == {
        "collection": "maharashtragr",
        "mediatype": "texts",
        "title": f"Maharashtra GR: #{gr.code}",
        "creator": "Government of Maharashtra",
        "department": "Finance Department",
        "unique_code": gr.code,
        "url": row.source_url,
        "wayback_url": row.wayback.url,
        "subject": ["Maharashtra Government Resolutions", "Finance Department"],
        "topics": "Maharashtra Government Resolutions",
        "language": ["Marathi", "English"],
        "date": "2026-03-02",
    }


def without_newest_25(me):
    """A ledger of the three recorded departments that lacks their newest GRs; return those keys."""
    rows = serve_complete_departments(me)
    me.monthly()
    newest = (
        row for code, count in {"mahbah": 13, "mahdis": 7, "mahpar": 5}.items() for row in rows[code][:count]
    )
    lacking = {base_key(row["raw_code"], row["url"]) for row in newest}
    kept = [record for key, record in me.records.items() if key not in lacking]
    for path in [*me.workspace.ledger.iterdir(), *me.workspace.documents.iterdir()]:
        path.unlink()
    me.put(*kept)
    return lacking


@pytest.mark.slow
@pytest.mark.parametrize("how", ["directly", "as a flow"])
def test_on_the_recorded_pages_exactly_the_25_missing_grs_are_archived(me, how):
    lacking = without_newest_25(me)
    before = me.records
    assert (me.daily().exit_code if how == "directly" else me.shell("daily").code) == 0
    after = me.records
    assert len(lacking) == 25
    assert {key for key, record in after.items() if record.state is ARCHIVED} == lacking
    assert sorted(me.box.archive.uploads) == sorted(
        (f"in.gov.maharashtra.gr.{k}", f"{k}.pdf") for k in lacking
    )
    assert {key: after[key] for key in after.keys() - lacking} == before


def test_once_the_copies_are_verified_a_run_changes_nothing(me):
    documents = me.publish(4, departments=("05", "07"))
    me.box.portal.set_file(documents[0], None)
    me.daily()
    me.daily()
    before, sent = (
        me.ledger_bytes,
        (me.box.portal.count("pdf"), me.box.wayback.count(), me.box.archive.count()),
    )
    assert me.daily().status == "ok"
    assert me.ledger_bytes == before
    assert (me.box.portal.count("pdf"), me.box.wayback.count(), me.box.archive.count()) == sent


def test_daily_leaves_monthly_rows_to_weekly(me):
    old, new = me.publish(2)
    me.put(row_of(old))
    me.daily()
    assert (me.record(old).state, me.record(new).state) == (State.FETCHED, ARCHIVED)


def test_the_three_jobs_find_their_work_in_the_ledger_on_fresh_machines(me, tmp_path):
    documents = me.publish(3)
    for job in ("gr-site", "wayback", "archive"):
        runner = Archivist(tmp_path / job, me.box)
        runner.put(*me.records.values())
        assert runner.run("daily", job).status == "ok"
        me = runner
    assert {record.state for record in me.records.values()} == {ARCHIVED}
    assert all(item_of(me, gr).files == {f"{gr.code}.pdf": gr.content} for gr in documents)


def test_limit_holds_each_stage_to_the_newest_records(me):
    documents = me.publish(3, per_day=1)
    result = me.daily(limit=2)
    assert [me.record(gr).state for gr in documents] == [ARCHIVED] * 2 + [State.FETCHED]
    assert (result.status, result.counters["download_left"]) == ("ok", 1)
    me.daily()
    assert {record.state for record in me.records.values()} == {ARCHIVED}


def test_department_holds_every_stage_to_that_department(me):
    finance, administration = me.publish(2, departments=("05", "07"))
    me.put(row_of(administration, "daily"))
    me.daily(departments=("mahfin",))
    assert (me.record(finance).state, me.record(administration).state) == (ARCHIVED, State.FETCHED)


def test_without_keys_the_portals_part_is_done_and_the_rest_is_explained(me):
    (gr,) = me.publish(1)
    me.unset("IA_ACCESS_KEY", "IA_SECRET_KEY")
    for result in (me.daily(), me.weekly()):
        assert result.exit_code == 0
        assert "wayback and archive. Set IA_ACCESS_KEY and IA_SECRET_KEY" in result.warnings[0]
    assert me.record(gr).state is State.DOWNLOAD_SUCCESS
    assert me.box.wayback.count() == me.box.archive.count() == 0
    assert [me.type(job, "--no-prefect").code for job in ("job-wayback", "job-archive")] == [2, 2]


@pytest.mark.parametrize("command", ["daily", "weekly", "monthly", "job-gr-site", "job-archive"])
def test_a_dry_run_writes_nothing_and_sends_nothing(me, command):
    me.put(row_of(me.publish(3)[0], "daily"))
    before = me.files()
    result = me.type(command, "--dry-run", "--json").json
    assert (result["status"], result["dry_run"]) == ("ok", True)
    assert result["counters"].get("crawl_new", 2) == 2
    assert me.files() == before
    assert me.box.portal.count("pdf") == me.box.wayback.count() == me.box.archive.count() == 0


def test_a_run_leaves_its_log_its_result_its_pages_and_a_fresh_status(me):
    (gr,) = me.publish(1)
    result = me.daily()
    folder = me.workspace.runs / "daily" / result.run_id
    assert json.loads((folder / "result.json").read_text())["counters"] == result.counters
    assert f"{gr.code}: uploaded" in (folder / "run.log").read_text()
    (pages,) = me.workspace.html.glob(f"daily/{me.clock.today()}/{result.run_id}/*")
    with tarfile.open(pages) as archive:
        assert len(archive.getnames()) == me.box.portal.count("listing")
    assert not list(me.workspace.pages.rglob("*.html"))
    assert "| ARCHIVE_UPLOADED_WITH_WAYBACK_URL | 1 |" in me.workspace.readme.read_text()


def test_no_key_reaches_any_file_or_output_even_when_a_service_repeats_it(me):
    me.publish(4)
    secrets = (credentials.ACCESS_KEY, credentials.SECRET_KEY, credentials.HF_TOKEN)
    echo = " ".join(secrets)
    me.env["IA_SECRET_KEY"] += "\n"
    me.box.wayback.fail("save", replies.spn_error("celery", echo))
    me.box.archive.fail("put", replies.s3_error(500, "InternalError", echo))
    me.box.archive.fail("put", replies.S3_SPAM)
    typed = me.type("daily", "--no-prefect", "--json")
    files = [lzma.decompress(data) if name.endswith(".xz") else data for name, data in me.files().items()]
    everything = b"".join(files) + (typed.out + typed.err).encode()
    assert len(typed.json["errors"]) == 3
    assert b"[hidden]" in everything
    assert not [secret for secret in (*secrets, credentials.ACCOUNT) if secret.encode() in everything]


def test_the_command_line_and_a_direct_call_give_the_same_ledger(me, tmp_path):
    documents = me.publish(2)
    for gr in documents:
        me.box.wayback.add_capture(me.box.portal.url_of(gr))
    other = Archivist(tmp_path / "other", me.box)
    me.daily()
    me.box.archive.items.clear()
    assert other.type("daily", "--no-prefect").code == 0
    assert other.timeless_ledger == me.timeless_ledger
