"""The CSV file and the workbook: read back whole, and never a formula."""

import csv
import subprocess
from datetime import date, datetime

import openpyxl
import pytest

from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.changes import Change, ChangeLog
from gr_pipeline.sources.maharashtra.source import normal_key
from gr_pipeline.values import one_line
from tests.support.rows import inherited_upload, new_row

FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1+1", "\t=1+1", "'=1+1"]
TEXTS = ["शेतकर्\u200dयांना  मदत", 'A "quoted", title', "{=1+1}", "<r>a & b</r>", "007", "'Tis"]
both_formats = pytest.mark.parametrize("format", ["csv", "xlsx"])


def table(me, format, *options):
    assert me.type("export", "--format", format, *options).code == 0
    path = me.root / f"export/local/GRs.{format}"
    if format == "csv":
        return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
    with path.open("rb") as file:
        header, *rows = openpyxl.load_workbook(file, read_only=True)["GRs"].iter_rows()
    assert all(cell.data_type != "f" for row in rows for cell in row)
    return [{name.value: cell.value for name, cell in zip(header, row, strict=True)} for row in rows]


def with_titles(me, titles):
    me.put(
        *(
            new_row(f"2026030200000000{number:02}", title="x").with_changes(title=title)
            for number, title in enumerate(titles)
        )
    )


@both_formats
def test_codes_and_titles_come_back_as_they_were(me, format):
    with_titles(me, [*TEXTS, "One\r\nline\u2028only\x00\ufffe!"])
    rows = table(me, format)
    assert [row["unique_code"] for row in rows] == list(me.records)
    assert [row["title"].strip() for row in rows] == [*TEXTS, "One  line only  !"]


@both_formats
def test_no_title_becomes_a_formula(me, format):
    with_titles(me, FORMULAS)
    guard = "'" if format == "csv" else ""
    assert [row["title"] for row in table(me, format)] == [guard + one_line(title) for title in FORMULAS]


@both_formats
def test_a_table_holds_every_year_unless_filtered_and_git_ignores_it(me, format):
    me.put(
        new_row("1", date(1874, 4, 10)),
        new_row("2"),
        new_row("3", None).with_changes(department_code="mahhome"),
    )
    recent = "2026-03-02" if format == "csv" else datetime.fromisoformat("2026-03-02")
    assert [row["gr_date"] or None for row in table(me, format)] == ["1874-04-10", recent, None]
    assert [row["unique_code"] for row in table(me, format, "--since", "2000-01-01")] == ["2"]
    assert [row["unique_code"] for row in table(me, format, "--department", "mahhome")] == ["3"]
    assert table(me, format, "--state", "DOWNLOAD_FAILED") == []
    subprocess.run(["git", "init", "-q"], cwd=me.root, check=True)
    assert subprocess.check_output(["git", "status", "--short", "export"], cwd=me.root) == b""


@both_formats
def test_the_ending_of_output_chooses_the_format_and_the_same_rows_are_not_written_again(
    me, format, tmp_path
):
    me.put(new_row())
    runs = [me.type("export", "--json", "--output", f"new/mine.{format}").json for _ in range(2)]
    assert [run["counters"]["files_written"] for run in runs] == [1, 0]
    assert (tmp_path / f"new/mine.{format}").read_bytes()[:2] == (b"un" if format == "csv" else b"PK")
    assert me.type("export", "--format", "json", "--output", f"new/mine.{format}").code == 2
    assert not (me.root / "export").exists()


def test_a_table_and_a_citation_follow_a_correction_and_the_filters_do_too(me):
    me.put(new_row("1", title="Wrong"))
    before, after = {"title": "Wrong", "department": "mahfin"}, {"title": "Right", "department": "mahhome"}
    log = ChangeLog(me.workspace.changes)
    log.add(Change(unique_code="1", kind="edited", date=date(2026, 4, 1), before=before, after=after))
    log.save()
    (row,) = table(me, "csv", "--department", "mahhome")
    assert (row["title"], row["earlier_title"], row["earlier_gr_date"]) == ("Right", "Wrong", "")
    assert table(me, "csv", "--department", "mahfin") == []
    citation = me.type("show", "1", "--json").json["tables"]["records"][0]["citation"]
    assert citation.startswith("Home Department, “Right”") and 'from "Wrong" to "Right"' in citation


def test_until_a_new_address_is_fetched_a_table_gives_the_old_one_with_its_copies(me):
    (document,) = me.publish(1)
    record = inherited_upload(me, document)
    me.put(transitions.reuploaded(record, record.source_url.replace(".pdf", "..pdf"), date(2026, 4, 1)))
    (row,) = table(me, "csv")
    assert (row["portal_url"], row["archive_url"].endswith(".pdf")) == (record.source_url, True)


@pytest.mark.slow
@both_formats
def test_every_code_and_marathi_title_of_the_real_ledger_is_intact(heir, format):
    records, titles = heir.records.values(), {row["unique_code"]: row["title"] for row in table(heir, format)}
    assert titles.keys() == {normal_key(record.unique_code) for record in records}
    marathi = [record for record in records if any("\u0900" <= letter <= "\u097f" for letter in record.title)]
    assert len(marathi) > 1000
    altered = {
        title: row.title for row in marathi if (title := titles[normal_key(row.unique_code)]) != row.title
    }
    # One begins with "+२", for class 12, which a spreadsheet would take for a formula.
    assert [title[:3] for title in altered] == ["'+२"] * (format == "csv")
    assert all(title[1:] == original for title, original in altered.items())
