"""The key rule."""

import re
from collections import defaultdict
from datetime import date

from hypothesis import given, settings
from hypothesis import strategies as st

from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.listing import ListedGR
from gr_pipeline.ledger.paths import identifier, pdf_path
from gr_pipeline.sources.maharashtra.keys import base_key, identify, normal_key, stored_base
from tests.support.real_data import real_lines
from tests.support.rows import LONG_AGO

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
codes = st.text() | st.from_regex(r"[0-9]{14,25}[. \u200d…a-z()-]{0,6}", fullmatch=True)


def file_under_its_key(listed, records):
    relatives = records[base_key(listed.code, listed.url)]
    known = identify(listed, relatives)
    if isinstance(known, str):
        relatives.append(transitions.discovered(known, listed, "mahfin", "daily", LONG_AGO.date(), LONG_AGO))
        return known
    if not known.has_url(listed.url):
        relatives[relatives.index(known)] = transitions.reuploaded(known, listed.url, LONG_AGO.date())
    return known.unique_code


def test_every_real_odd_code_gets_its_recommended_key():
    rows, records = real_lines("portal/odd-codes.jsonl"), defaultdict(list)
    rows.sort(
        key=lambda row: row["url"] != row["ledger_source_url"]
    )  # the ledger's record keeps the bare key
    keys = []
    for row in rows:
        day = date(*map(int, reversed(row["date"].split("-"))))
        keys.append(
            file_under_its_key(
                ListedGR(row["department"], row["title"], row["raw_code"], day, row["url"]), records
            )
        )
    assert len(rows) == 823
    assert keys == [row["recommended_key"] for row in rows]


@seeded
@given(codes, st.text())
def test_any_code_gives_a_key_that_is_safe_as_identifier_and_file_name(code, name):
    listed = ListedGR("Finance Department", "A title", code, None, f"https://portal.invalid/{name}")
    key = identify(listed, [])
    record = transitions.discovered(key, listed, "mahfin", "daily", LONG_AGO.date(), LONG_AGO)
    assert re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{4,99}", identifier(record))
    assert pdf_path(record) == f"LFS/pdfs/mahfin/unknown/{key}.pdf"
    assert normal_key(key) == key
    assert stored_base(key) == key


@seeded
@given(codes, st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("xyz")), min_size=1, max_size=6))
def test_seeing_the_same_rows_again_adds_no_record(code, variants):
    rows = [ListedGR("", title, code, None, f"https://portal.invalid/{name}.pdf") for title, name in variants]
    records = defaultdict(list)
    first = [file_under_its_key(row, records) for row in rows]
    before = {base: list(relatives) for base, relatives in records.items()}
    assert [file_under_its_key(row, records) for row in rows] == first
    assert records == before
    assert all(stored_base(record.unique_code) == base for base in records for record in records[base])
