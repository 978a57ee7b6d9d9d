"""The key rule."""

import random
import re
from collections import defaultdict
from datetime import date

from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.paths import identifier, pdf_path
from gr_pipeline.ledger.source import ListedGR
from gr_pipeline.sources.maharashtra.source import base_key, identify, normal_key, stored_base
from tests.support.real_data import real_lines
from tests.support.rows import LONG_AGO

ODD_LETTERS = "09az_-. /%?#()\0\n\u200d\u2028…İ९क\U0001f600"


def odd_text(chance):
    letters = [*ODD_LETTERS, chr(chance.randrange(0xD800))]
    return "".join(chance.choices(letters, k=chance.choice([0, 1, 2, 6, 30, 200])))


def odd_code(chance):
    digits = chance.choices("0123456789", k=chance.choice([0, chance.randint(14, 25)]))
    return "".join(digits) + odd_text(chance)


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


def test_any_code_gives_a_key_that_is_safe_as_identifier_and_file_name():
    for chance in map(random.Random, range(1000)):
        check_key(odd_code(chance), odd_text(chance))


def check_key(code, name):
    listed = ListedGR("Finance Department", "A title", code, None, f"https://portal.invalid/{name}")
    key = identify(listed, [])
    record = transitions.discovered(key, listed, "mahfin", "daily", LONG_AGO.date(), LONG_AGO)
    assert re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{4,99}", identifier(record))
    assert pdf_path(record) == f"LFS/pdfs/mahfin/unknown/{key}.pdf"
    assert normal_key(key) == key
    assert stored_base(key) == key


def test_seeing_the_same_rows_again_adds_no_record():
    for chance in map(random.Random, range(300)):
        variants = [(chance.choice("abc"), chance.choice("xyz")) for _ in range(chance.randint(1, 6))]
        check_second_sight(odd_code(chance), variants)


def check_second_sight(code, variants):
    rows = [ListedGR("", title, code, None, f"https://portal.invalid/{name}.pdf") for title, name in variants]
    records = defaultdict(list)
    first = [file_under_its_key(row, records) for row in rows]
    before = {base: list(relatives) for base, relatives in records.items()}
    assert [file_under_its_key(row, records) for row in rows] == first
    assert records == before
    assert all(stored_base(record.unique_code) == base for base in records for record in records[base])
