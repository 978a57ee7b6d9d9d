"""The checks of a page's meaning, on the February 2025 listings rebuilt from their recorded rows."""

from collections import defaultdict

import pytest

from gr_pipeline.ledger.source import ListedGR
from gr_pipeline.sources.maharashtra.pages import are_marathi, file_address, lost_meaning, read_dates
from gr_pipeline.values import read_date
from tests.support.real_data import real_lines

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pages():
    found = defaultdict(dict)
    for row in real_lines("rows.jsonl.gz"):
        for position in row["positions"]:
            found[row["dropdown_value"], (position - 1) // 10][position] = row
    return [[page[position] for position in sorted(page)] for page in found.values()]


def read(page, texts):
    days = read_dates(texts, [row["code"] for row in page])
    return [
        ListedGR(row["department"], row["title"], row["code"], day, file_address("", row["url"]))
        for row, day in zip(page, days, strict=True)
    ]


def test_no_real_page_is_refused(pages):
    listings = [read(page, [row["date"] for row in page]) for page in pages]
    undated = sum(row.gr_date is None for rows in listings for row in rows)
    refused = [rows for rows in listings if lost_meaning(rows) or are_marathi(rows)]
    assert len(pages) > 15_000
    assert refused == []
    assert undated <= 5


def test_few_pages_with_the_month_first_are_misread_even_alone(pages):
    misread = 0
    for page in pages:
        rows = read(page, [f"{it['date'][3:6]}{it['date'][:3]}{it['date'][6:]}" for it in page])
        wrong = (row.gr_date not in (None, read_date(it["date"])) for row, it in zip(rows, page, strict=True))
        misread += not lost_meaning(rows) and any(wrong)
    assert misread < len(pages) * 0.03
