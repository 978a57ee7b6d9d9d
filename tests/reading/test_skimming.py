"""Skipping lines without parsing them loses no match, however the files are laid out."""

import gzip
import json
import re
import tempfile
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gr_pipeline.ledger.facts import Facts
from gr_pipeline.ledger.skim import lines_holding
from gr_pipeline.ledger.year_files import Ledger
from gr_pipeline.reading.finder import Finder
from gr_pipeline.reading.query import Query
from gr_pipeline.reading.sieve import Sieve
from gr_pipeline.text.store import TextRow
from gr_pipeline.text.writer import TextWriter
from gr_pipeline.values import fold
from gr_pipeline.workspace.folders import Workspace
from tests.reading.facts import give_facts
from tests.support.rows import new_row

PIECES = [
    *"aBß1२ -\u2013/\\{}\n\u200d\u00e9\u0301ﬁऱ्\u0972\u0945अक\u093c",
    '"',
    '"title": "',
    '", "unique_code": "',
]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
LONG = "202401011200000001"
codes = st.sampled_from([LONG, f"{LONG}-0123abcd", "20240101 1200000001", f" {LONG}. ", "१२", "a/b", "7"])
DECOY = json.loads(new_row("decoy", title="decoy").to_line())
LAYOUTS = [
    *[lambda row: json.dumps(row, ensure_ascii=False)] * 4,  # as facts are written
    json.dumps,
    *[lambda row: json.dumps(row, sort_keys=True, ensure_ascii=False)] * 4,
    lambda row: json.dumps(row, sort_keys=True),
    lambda row: json.dumps(dict(reversed(row.items())), separators=(",", ":")) + "\r",
    lambda row: json.dumps(row, sort_keys=True).replace("/", "\\/").replace("title", "t\\u0069tle"),
    lambda row: json.dumps(row | {"before": DECOY}, sort_keys=True),
    lambda row: json.dumps(row | {"zz": DECOY}, sort_keys=True),
    lambda row: json.dumps(row | {'u"title': "decoy"}, sort_keys=True),
]
layouts = st.sampled_from(LAYOUTS)
rows = st.lists(st.tuples(codes, texts, st.none() | texts, layouts), max_size=4, unique_by=lambda it: it[0])


def write(folder, entries):
    workspace = Workspace(Path(folder))
    ledger, facts = [], []
    for code, title, subject, layout in entries:
        ledger.append(layout(json.loads(new_row("1").to_line()) | {"unique_code": code, "title": title}))
        if subject:
            facts.append(layout(Facts(unique_code=code.strip(), sha256="a", subject=subject).model_dump()))
    for place, lines in ((workspace.ledger, ledger), (workspace.facts, facts)):
        place.mkdir(parents=True)
        (place / "2026.jsonl").write_bytes("".join(f"{line}\n" for line in lines).encode())
    return workspace


@settings(max_examples=200, deadline=None, database=None, derandomize=True)
@given(rows, st.data())
def test_search_and_show_find_all_that_a_full_reading_does(entries, data):
    with tempfile.TemporaryDirectory() as folder:
        workspace = write(folder, entries)
        for record, (_, title, subject, _) in zip(Ledger(workspace.ledger), entries, strict=True):
            text = data.draw(st.sampled_from([title, subject or title]))
            query = Query(text[data.draw(st.integers(0, 3)) :])
            if query.matching([fold(text)]):
                assert record in Finder(workspace).matching(query)
            relatives = [gr for gr in Ledger(workspace.ledger) if gr.base_key == record.base_key]
            assert all(gr in Finder(workspace).with_code(record.unique_code) for gr in relatives)


DEVANAGARI = [chr(point) for point in range(0x900, 0x980)]
ODD = "\u0958\u0911\u0951\u2011\u00ad\u212a\uff21\u0a95\u0e33\u0928\u0933\u094d"
spellings = st.text(st.sampled_from([*DEVANAGARI, *PIECES[:-2], *ODD]), max_size=4)


def passes(word, text):
    return 1 in Sieve([word]).passing([b"null", json.dumps(text, ensure_ascii=False).encode(), b"null"])


@settings(max_examples=500, deadline=None, database=None, derandomize=True)
@given(texts | spellings, texts | spellings, texts | spellings)
def test_the_sieve_passes_each_text_that_has_the_word(before, middle, after):
    text = before + middle + after
    for word in (fold(middle), fold(text)[1:4], fold(text).replace("-", "")[-3:]):
        if word in fold(text) or word in fold(text).replace("-", ""):
            assert passes(word, text)


def test_the_sieve_passes_each_devanagari_letter_with_each_mark_that_folding_moves():
    for letter in DEVANAGARI:
        for marks in ("", "\u093c", "\u094d\u093c", "\u0951\u094d", "\u0945"):
            folded = fold(text := f"म{letter}{marks}म")
            assert all(passes(word, text) for word in (folded, folded[:2], folded[:3], folded[2:]))


def test_no_other_character_that_the_sieve_takes_for_ordinary_folds_to_latin_or_devanagari():
    others = [chr(point) for point in range(0x800, 0x1000) if chr(point) not in DEVANAGARI]
    assert all(fold(it) and not re.search("[\0-\x7f\u0900-\u097f]", fold(it)) for it in others)


def test_the_sieve_holds_back_texts_without_the_word():
    words = ["बहीण", "co-op", "2024"]
    assert all(map(passes, words, ["ब\u200dहीण", "COOP", "२०२४"]))
    assert not any(map(passes, words, ["बहिण", "co op", "२०२५"]))


def first_release_form(text):
    folded = unicodedata.normalize("NFKC", re.sub("\u200d", "", text)).casefold()
    return unicodedata.normalize("NFC", folded).replace("\u0931\u094d", "\u0930\u094d")


@settings(max_examples=500, deadline=None, database=None, derandomize=True)
@given(texts, texts, texts)
def test_what_matched_in_the_first_release_matches_unless_it_is_a_phrase(before, typed, after):
    title = before + typed + after
    if typed.count('"') < 2 and all(
        it in first_release_form(title) for it in first_release_form(typed).split()
    ):
        assert Query(typed).matching([fold(title)])


def test_a_row_of_facts_or_text_is_one_line_for_every_reader(me):
    text, writer = "एक\u2028दोन\x85", TextWriter(me.workspace, me.context().now())
    facts = Facts(unique_code="1", sha256="a", subject=text)
    writer.add("2026", facts, TextRow(unique_code="1", sha256="a", read=["layer"], text=[text]))
    writer.save()
    (packed,) = me.workspace.lfs.rglob("*.gz")
    for line in (facts.to_line(), gzip.decompress(packed.read_bytes())):
        assert len(line.decode().splitlines()) == 1


def test_a_text_is_found_across_blocks_and_on_a_last_line_without_an_end(tmp_path):
    lines = [json.dumps({"n": f"<{n}>", "pad": "x" * 999, "name": "क"}) for n in range(600)]
    (path := tmp_path / "rows.jsonl").write_text("\n".join(lines))
    assert [line.decode().strip() for line in lines_holding(path, ["क", "<599>"])] == lines


@pytest.mark.parametrize("command", [("search", "nothing"), ("show", "9")])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda line: line[:-40] + b"\n",
        lambda line: line * 2,
        lambda line: line.strip() + line,
        lambda _: b"<<<<<<<\n",
    ],
)
def test_a_cut_repeated_or_joined_line_is_still_reported(me, command, spoil):
    me.put(new_row("1"))
    path = me.workspace.ledger / "2026.jsonl"
    path.write_bytes(spoil(path.read_bytes()))
    typed = me.type(*command)
    assert (typed.code, "2026.jsonl, line" in typed.err) == (1, True)


@pytest.mark.parametrize("command", [("search", "title"), ("show", "1"), ("export", "--format", "csv")])
def test_damaged_facts_are_named_and_a_byte_order_mark_is_no_damage(me, command):
    me.put(row := new_row("1"))
    give_facts(me, row, subject="विषय")
    path = me.workspace.facts / "2026.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert me.type(*command).code == 0
    path.write_bytes(path.read_bytes()[:-20])
    typed = me.type(*command)
    assert (typed.code, "facts/2026.jsonl, line 1" in typed.err) == (1, True)
