"""The parser, on the pages that were recorded from the real portal."""

import json
from collections import Counter

import pytest

from gr_pipeline.sources.maharashtra.departments import DEPARTMENTS
from gr_pipeline.sources.maharashtra.pages import BadPage, check_page, parse_page
from tests.support.real_data import real, real_lines
from tests.support.recorded import page_text

URL = "https://gr.maharashtra.gov.in/1145/Government-Resolutions"


def test_every_recorded_page_gives_its_rows_or_is_refused():
    seen, distrusted = Counter(), []
    for entry in real_lines("portal/expected.jsonl"):
        seen[entry["kind"]] += 1
        if entry["kind"] != "listing":
            with pytest.raises(BadPage) as refusal:
                parse_page(page_text(entry), URL)
            assert (refusal.value.code == "other_site") == (entry["kind"] == "other_site"), entry["file"]
            continue
        page = parse_page(page_text(entry), URL)
        assert [
            (row.department_name, row.title, row.code, f"{row.gr_date:%d-%m-%Y}", row.size_kb, row.url)
            for row in page.rows
        ] == [
            (
                row["department"],
                row["raw_title"],
                row["raw_code"],
                row["date"],
                float(row["size_kb"]),
                row["url"],
            )
            for row in entry["rows"]
        ], entry["file"]
        pager = (page.total_records, page.number, page.total_pages, page.selected)
        expected = (
            entry["total_records"],
            entry["page"],
            entry["total_pages"],
            entry["selected_department"] or "",
        )
        assert pager == expected, entry["file"]
        department = next((offered for offered in page.departments if offered.value == page.selected), None)
        try:
            check_page(page, entry["page"], department)
        except BadPage:
            distrusted.append(entry["file"].removeprefix("pages/").split("-mah")[0])
    assert seen.total() == 268
    assert seen["error"] and seen["other_site"]
    assert sorted(distrusted) == ["fewer-rows-than-label", "join-artefact-2022"]  # they contradict themselves


def test_the_53_departments_have_their_published_codes():
    recorded = json.loads(real("departments.json").read_text())["departments"]
    assert len(DEPARTMENTS) == 53
    for known, entry in zip(DEPARTMENTS, recorded, strict=True):
        assert (known.value, known.code) == (entry["value"], entry["short_code"])
        assert known.name in [spelling["name"] for spelling in entry["english_names"]]
