"""Facts and citations in `show`, `Reader` and the tables."""

import csv
import random
import re
from datetime import date

import pytest

from gr_pipeline import Reader
from gr_pipeline.ledger.changes import Change, ChangeLog
from gr_pipeline.ledger.facts import FactsStore, resolve_citations
from gr_pipeline.ledger.reader import Ledger
from tests.reading.facts import give_facts
from tests.support.real_data import CHECKOUT
from tests.support.rows import PDF, new_row

OLD, NEW, THEN = "202401091636058505", "202603020000000005", date(2024, 1, 9)


@pytest.fixture
def citing(me):
    me.put(old := new_row(OLD, THEN, title="The first order."), new := new_row(NEW), new_row("0012", None))
    signed = [{"signer": "A. Signer", "time": "2024-01-09T16:00:00+05:30", "covers_whole_file": True}]
    give_facts(me, old, number="संकीर्ण-२०२३/प्र.क्र.१/अ", subject="=पहिला आदेश", pages=2, signatures=signed)
    give_facts(me, new, [("संकीर्ण 2023/प्र. क्र. 01/अ", THEN), ("संकीर्ण-२०२३/प्र.क्र.१/अ", "2024-01-10")])


def test_show_gives_the_facts_and_both_directions_of_a_citation(me, citing):
    (row,) = me.type("show", NEW, "--json").json["tables"]["records"]
    assert [cited["unique_code"] for cited in row["facts"]["cites"]] == [OLD, None]
    assert (row["facts"]["machine_extracted"], "text" in row) == (True, False)
    text = " ".join(me.type("show", OLD).out.split())
    for expected in (
        "Subject =पहिला आदेश",
        "Signed by A. Signer",
        f"Cited by {NEW}: A made-up title",
        f"“The first order”, No. संकीर्ण-२०२३/प्र.क्र.१/अ, 9 January 2024, unique code {OLD}, https://",
    ):
        assert expected in text
    assert me.type("show", "0012", "--json").json["tables"]["records"][0]["facts"] is None


def test_a_citation_is_matched_by_the_corrected_date(me, citing):
    log = ChangeLog(me.workspace.changes)
    before, after = {"gr_date": "2024-01-09"}, {"gr_date": "2024-01-10"}
    log.add(Change(unique_code=OLD, kind="edited", date=date(2026, 4, 1), before=before, after=after))
    log.save()
    old, new = (me.type("show", code, "--json").json["tables"]["records"][0]["facts"] for code in (OLD, NEW))
    assert ([cited["unique_code"] for cited in new["cites"]], len(old["cited_by"])) == ([None, OLD], 1)


def test_facts_of_other_bytes_are_not_the_grs(me):
    me.put(row := new_row("1").with_changes(download=PDF.with_changes(status="success")))
    give_facts(me, row, sha256="b" * 64, subject="Lost bytes")
    assert Reader(me.context()).facts(row) is None


def test_one_grs_citations_are_those_of_the_bulk_resolution(me):
    choose = random.Random(1).choice
    days, numbers = [date(2023, 1, 1), date(2024, 1, 1), date(2024, 1, 2)], [f"क/{n}" for n in range(9)]
    me.put(*(rows := [new_row(str(code), choose([*days, None])) for code in range(30)]))
    for row in rows:
        give_facts(me, row, [(choose(numbers), choose(days)) for _ in range(3)], number=choose(numbers))
    links, reader = (
        resolve_citations(FactsStore(me.workspace.facts).beside(Ledger(me.workspace.ledger))),
        Reader(me.context()),
    )
    assert 10 < sum(map(len, links.cites.values())) < 60
    for row in rows:
        found = reader.citations(row)
        assert [gr.key for gr in found.cites] == links.cites.get(row.key, [])
        assert [gr.key for gr in found.cited_by] == links.cited_by.get(row.key, [])


def test_a_selection_keeps_its_links_to_grs_outside_it(me, citing):
    assert me.type("export", "--format", "csv", "--until", "2025-01-01").code == 0
    (row,) = csv.DictReader((me.root / "export/local/GRs.csv").read_text().splitlines())
    assert (row["subject"], row["signer"], row["cited_by"], row["cites"]) == (
        "'=पहिला आदेश",
        "A. Signer",
        NEW,
        "",
    )


def test_the_recipes_for_pandas_and_duckdb_keep_codes_as_text(me, citing, monkeypatch, capsys):
    assert me.type("export", "--format", "parquet").code == 0
    assert me.type("export", "--format", "parquet", "--json").json["counters"]["files_unchanged"] == 1
    monkeypatch.chdir(me.root)
    names = {}
    section = (CHECKOUT / "docs/reading.md").read_text().partition("## Tables")[2].partition("\n## ")[0]
    for recipe in re.findall(r"```python\n(.*?)```", section, re.DOTALL):
        exec(recipe, names)
    assert list(names["grs"].unique_code) == [OLD, NEW, "0012"]
    assert list(names["year"].unique_code) == [NEW]
    assert names["most_cited"].fetchall() == [(OLD, "The first order.", 1)]
    assert names["subjects"].fetchall() == [(OLD, THEN, "=पहिला आदेश")]
