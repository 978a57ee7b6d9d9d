"""`GRs.json`: current, in the format that other repositories read, and never replaced by a selection."""

import base64
import hashlib
import json
from datetime import timedelta

import httpx
import pytest

from gr_pipeline.reading import export
from tests.stand_ins import made_up_pdf
from tests.support.rows import CAPTURE, PDF, new_row


def exported(me, *options):
    assert me.type("export", *options).code == 0
    return json.loads((me.workspace.export / "GRs.json").read_bytes())


def aged(me, days, code):
    return new_row(f"20260000000000000{code}", me.clock.today() - timedelta(days=days))


def test_a_reader_gets_the_pdf_from_the_archive_address_and_it_has_the_stated_hash(me):
    today = me.clock.today()
    whole, missing, replaced = me.publish(3, newest=today)
    me.box.portal.set_file(missing, None)
    me.run("daily", "gr-site")
    assert {(row["archive"]["status"], row["wayback"]["status"]) for row in exported(me)} == {(False, False)}
    second = me.box.portal.reupload(replaced, made_up_pdf("second"))
    me.run("daily", "gr-site")
    me.weekly()
    rows = {row["Unique Code"]: row for row in exported(me)}
    for gr in (whole, replaced):
        row = rows[gr.code]
        pdf = httpx.get(row["archive"]["url"], follow_redirects=True).content
        assert pdf == me.box.portal.file_at(row["Download"])  # the version that Wayback captured
        assert row["wayback"]["sha1"] == base64.b32encode(hashlib.sha1(pdf).digest()).decode()
    assert me.record(missing).archive.ok  # it has an item, without the PDF
    assert rows[missing.code]["archive"] == {"status": False}
    assert rows[replaced.code]["Download"] == me.box.portal.url_of(second)
    assert rows[whole.code]["G.R. Date"] == today.strftime("%d-%m-%Y")


def test_the_downloads_hash_stands_in_where_wayback_reported_none(me):
    me.put(
        aged(me, 0, 1).with_changes(
            download=PDF.with_changes(status="success"), wayback=CAPTURE.with_changes(status="success")
        )
    )
    assert exported(me)[0]["wayback"] == {"url": CAPTURE.url, "sha1": PDF.hash, "length": "", "status": True}


def test_it_holds_365_days_oldest_first_and_more_on_request(me):
    undated = new_row("4", None).with_changes(first_seen_crawl_date=me.clock.today())
    me.put(aged(me, 0, 1), aged(me, 365, 2), aged(me, 366, 3), undated)
    assert [row["Unique Code"][-1] for row in exported(me)] == ["2", "1", "4"]
    assert [row["Unique Code"][-1] for row in exported(me, "--since", "1900-01-01")] == ["3", "2", "1", "4"]


def test_each_row_is_one_line_whatever_its_title_and_a_new_day_changes_no_other(me):
    title, path = "One\nline\u2028only\x85\x00 शासन", me.workspace.export / "GRs.json"
    me.put(aged(me, 365, 1), aged(me, 2, 2).with_changes(title=title), aged(me, 1, 3))
    assert exported(me)[1]["Title"] == title
    before = path.read_text().splitlines()
    assert len(before) == 2 + 3
    me.wait(days=1)
    export.Export(me.context()).run()
    assert path.read_text().splitlines() == [before[0], *before[2:]]


@pytest.mark.parametrize(
    ("code", "stored", "expected"),
    [
        ("mahsoil", "Soil and Water Conservation Department", "Soil & Water Conservation Department"),
        ("mahhome", "गृह विभाग", "Home Department"),
        ("information_technology_department", *["Information Technology Department"] * 2),
        ("mahdept77", "Kite Department", "Kite Department"),
    ],
)
def test_departments_are_spelled_as_the_portals_english_rows_spell_them(me, code, stored, expected):
    me.put(aged(me, 0, 1).with_changes(department_code=code, department_name=stored))
    assert exported(me)[0]["Department Name"] == expected


@pytest.mark.parametrize(
    "options",
    [
        ("--department", "mahhome"),
        ("--state", "DOWNLOAD_FAILED"),
        ("--since", "9999-01-01"),
        ("--until", "2000-01-01"),
    ],
)
def test_a_selection_never_replaces_the_shared_file(me, options):
    me.put(aged(me, 0, 1))
    rows, shared = exported(me), me.workspace.export / "GRs.json"
    assert exported(me, *options) == rows
    assert json.loads((me.root / "export/local/GRs.json").read_bytes()) == []
    for output in (shared, shared.parent):
        assert me.type("export", *options, "--output", output).code == 2
    assert json.loads(shared.read_bytes()) == rows


@pytest.mark.parametrize(
    "output", ["import/grinfo/2026.jsonl", "import/documents/watchlist.json", "README.md", "LFS/a.csv"]
)
def test_it_will_not_write_over_the_archives_own_files(me, output):
    me.put(aged(me, 0, 1))
    before = me.files()
    assert (me.type("export", "--output", me.root / output).code, me.files()) == (2, before)


def test_it_takes_no_lock_leaves_no_run_files_and_a_dry_run_writes_nothing(me):
    me.put(aged(me, 0, 1))
    with me.workspace.lock.held_by("a run"):
        before = me.files()
        for format in ("json", "csv", "xlsx"):
            assert me.type("export", "--dry-run", "--json", "--format", format).json["counters"]["rows"] == 1
        assert me.files() == before
        assert len(exported(me)) == 1
        assert {name.split("/")[0] for name in me.files().keys() - before.keys()} == {"export"}


def test_a_damaged_ledger_leaves_the_last_good_export(me):
    me.put(aged(me, 0, 1))
    exported(me)
    (me.workspace.ledger / "unknown.jsonl").write_text("{\n")
    before, typed = me.files(), me.type("export")
    assert (typed.code, "unknown.jsonl, line 1" in typed.err, me.files()) == (1, True, before)


def test_a_file_that_github_would_refuse_is_reported(me, monkeypatch):
    me.put(aged(me, 0, 1))
    monkeypatch.setattr(export, "GITHUB_LIMIT", 100)
    assert "over GitHub's limit" in me.type("export").err
