import gzip
import json
import re
from dataclasses import replace
from datetime import date

import pytest

from gr_pipeline.ledger.record import State
from gr_pipeline.run.validate import Validate
from tests.legacy.legacy import (
    PORTAL,
    PREFIX,
    accounted_for,
    baseline,
    checkout,
    exported,
    link_of,
    listed,
    looked_up,
    uploaded,
    write,
)
from tests.stand_ins import made_up_documents
from tests.support.real_data import real

ONE, TWO, THREE, FOUR = made_up_documents(4)


@pytest.mark.slow
def test_the_real_files_are_accounted_for_and_agree_with_an_independent_count(me):
    files = {
        path: json.loads((gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()))
        for path in real("legacy").rglob("*.json*")
    }
    rows = [row for content in files.values() for row in content]

    def codes(test):
        return {re.search(r"\d{16,22}", row["Unique Code"])[0] for row in rows if test(row)}

    described = codes(lambda row: "/Site/Upload/" in row.get("Download", ""))
    on_archive = codes(lambda row: row.get("upload_success"))
    addresses = {row.get("Download") for row in rows}
    captured = codes(lambda row: row.get("archive_status_code") == "200" and row["url"] in addresses)
    linked = codes(lambda row: row.get("upload_success") and row["wayback_url"]) & captured

    result = baseline(me, real("legacy/mahgetGR"), real("legacy/mahgetAllGR"))

    records = me.records
    assert result.counters["scanned"] == accounted_for(result) == len(rows)
    assert set(records) == described
    assert {key for key, record in records.items() if record.archive.ok} == on_archive
    assert {key for key, record in records.items() if record.wayback.ok} == captured
    assert {key for key, record in records.items() if record.item_names_capture} == linked
    checked = Validate(me.context()).run()
    assert (checked.errors, checked.warnings) == ([], [])
    before = me.ledger_bytes
    me.wait(days=1)
    assert baseline(me, real("legacy")).counters["added"] == 0
    assert me.ledger_bytes == before


@pytest.mark.parametrize(
    ("status", "error"), [("404", "captured_http_404"), ("-", "unproven_revisit"), (None, "no_capture")]
)
def test_only_a_capture_of_the_pdf_counts_whatever_the_other_files_say(me, status, error):
    files = {"archive": [uploaded(ONE, link=link_of(ONE))], "GRs": [exported(ONE, True)]}
    baseline(me, checkout(me, wayback=[looked_up(ONE, status)], **files))
    record = me.record(ONE)
    assert (record.wayback.status, record.wayback.error, record.wayback.url) == ("failed", error, "")
    assert record.state is State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL


def test_never_tried_is_not_failed(me):
    baseline(me, checkout(me, archive=[uploaded(ONE)], GRs=[exported(TWO, False)]))
    assert (me.record(ONE).wayback.status, me.record(ONE).attempts("wayback")) == ("not_attempted", 0)
    untouched = me.record(TWO)
    assert (untouched.state, untouched.archive.status) == (State.FETCHED, "not_attempted")


def test_the_stage_files_outrank_the_export_which_fills_their_gaps(me):
    export = [exported(ONE, False), exported(TWO, True), exported(THREE, True)]
    uploads = [uploaded(ONE, link=link_of(ONE)), uploaded(TWO, ok=False)]
    baseline(me, checkout(me, GRs=export, archive=uploads, wayback=[looked_up(ONE)]))
    assert me.record(ONE).state is State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL
    assert me.record(TWO).archive.status == "failed"
    assert me.record(THREE).archive.identifier == PREFIX + THREE.code
    assert me.record(THREE).wayback.url == link_of(THREE)


def test_older_files_never_downgrade_a_row(me):
    me.publish(4)
    me.daily()
    before = me.ledger_bytes
    failure = {"Unique Code": ONE.code, "url": PORTAL + ONE.path, "download_success": False}
    old = checkout(me, archive=[uploaded(ONE, ok=False)], wayback=[looked_up(ONE, "404")], pdfs=[failure])
    assert baseline(me, old).counters["merged"] == 3
    assert me.ledger_bytes == before


def test_the_capture_that_the_item_names_is_preferred(me):
    named = link_of(ONE, "20230101000000")
    first = checkout(me, "first", wayback=[looked_up(ONE)])
    second = checkout(
        me, wayback=[looked_up(ONE, "200", "20230101000000")], archive=[uploaded(ONE, link=named)]
    )
    baseline(me, first, second)
    assert (me.record(ONE).wayback.url, me.record(ONE).item_names_capture) == (named, True)


def test_a_second_gr_with_the_same_code_is_kept_and_does_not_claim_the_first_ones_item(me):
    twin = replace(ONE, title="Another order", file_name=f"{ONE.code}....pdf")
    baseline(me, checkout(me, merged_fetch=[listed(twin)], archive=[uploaded(ONE), uploaded(twin)]))
    first, second = me.records.values()
    assert (first.title, first.archive.ok) == (ONE.title, True)
    assert (second.title, second.state, second.archive.identifier) == (twin.title, State.FETCHED, "")


def test_the_newest_address_of_a_reuploaded_gr_comes_last(me):
    source = checkout(me, merged_fetch_old=[listed(ONE, download_time_utc="2024-06-01 10:00:00 UTC+0000")])
    for folder, dots in (("01-Apr-2025_v1", "..."), ("09-Sep-2024_v1", ".."), ("20-Aug-2021", ".")):
        moved = replace(ONE, file_name=f"{ONE.code}{dots}.pdf")
        write(source / "import/websites/portal" / folder / "GRs_log.json", [listed(moved)])
    baseline(me, source)
    assert [url.rpartition(ONE.code)[2] for url in me.record(ONE).urls] == [".pdf", "...pdf", "....pdf"]
    assert me.record(ONE).revisions[-1].seen_on == date(2025, 4, 1)


def test_rows_that_cannot_be_records_are_skipped_with_a_reason(me):
    made_up = listed(TWO, Download=f"{PORTAL}/assets/public/{TWO.code}.pdf")
    rows = [listed(ONE), listed(ONE), made_up, listed(THREE, **{"Unique Code": " "}), ["a list"]]
    result = baseline(me, checkout(me, merged_fetch=rows, wayback=[looked_up(FOUR)]))
    reasons = ("invalid_code", "unreadable", "made_up_link", "no_listing")
    assert [result.counters[f"skipped_{reason}"] for reason in reasons] == [1, 1, 1, 1]
    assert (result.counters["scanned"], accounted_for(result), list(me.records)) == (6, 6, [ONE.code])
    assert result.errors[0].subject.endswith("merged_fetch.json, row 4")


def test_after_a_baseline_daily_takes_nothing_and_weekly_uploads_nothing_twice(me):
    done, unlinked, unrecorded, new = me.publish(4)
    for document, link in ((done, link_of(done)), (unlinked, ""), (unrecorded, "")):
        pdf = {f"{document.code}.pdf": document.content}
        me.box.archive.add_item(PREFIX + document.code, pdf, {"wayback_url": link} if link else {})
    uploads = [uploaded(done, link=link_of(done)), uploaded(unlinked), uploaded(unrecorded, ok=False)]
    captures = [looked_up(done), looked_up(unlinked)]
    baseline(me, checkout(me, merged_fetch=[listed(new)], archive=uploads, wayback=captures))
    me.wait(seconds=2)

    me.daily()
    assert me.box.wayback.count() == me.box.archive.count() == 0

    assert me.weekly().errors == []
    assert me.box.archive.uploads == [(PREFIX + new.code, f"{new.code}.pdf")]
    assert {item for item, _ in me.box.archive.patches} == {PREFIX + unlinked.code, PREFIX + unrecorded.code}
    assert {record.state for record in me.records.values()} == {State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL}


def test_the_command_line_takes_several_sources_and_a_dry_run_writes_nothing(me):
    sources = ("--source", checkout(me, "a", merged_fetch=[listed(ONE)]))
    packed = me.root.parent / "b" / "archive_old.json.gz"
    packed.parent.mkdir()
    packed.write_bytes(gzip.compress(json.dumps([uploaded(TWO)]).encode()))
    command = ("baseline-ledger", *sources, "--source", packed.parent, "--json")
    assert me.type(*command, "--dry-run").json["counters"]["added"] == 2
    assert me.files() == {}
    assert me.type(*command).code == 0
    assert "Total records: 2," in me.workspace.readme.read_text()


@pytest.mark.parametrize("folder", ["missing", "archive"])
def test_a_source_without_legacy_files_is_a_usage_error(me, folder):
    typed = me.type("baseline-ledger", "--source", me.root.parent / folder)
    assert (typed.code, "--source" in typed.err) == (2, True)
