"""The ledger on disk."""

import json
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gr_pipeline.errors import WorkspaceError
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.writer import LedgerWriter
from tests.support.rows import new_row


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path)


def written(ledger, *records):
    writer = LedgerWriter(ledger)
    for record in records:
        writer.put(record)
    writer.save()
    return writer


@pytest.mark.slow
def test_the_real_rows_load_and_are_written_back_byte_for_byte(heir):
    before, ledger = heir.ledger_bytes, Ledger(heir.workspace.ledger)
    writer = written(ledger, *ledger)  # each row goes through the model and is written anew
    assert len(writer) == 21_930
    assert heir.ledger_bytes == before


def test_rows_are_sorted_by_key_in_the_file_of_their_year(ledger):
    written(ledger, new_row("b"), new_row("z", None), new_row("a"), new_row("c", date(1874, 4, 10)))
    keys = {path.name: [json.loads(line)["unique_code"] for line in path.open()] for path in ledger.files()}
    assert keys == {"1874.jsonl": ["c"], "2026.jsonl": ["a", "b"], "unknown.jsonl": ["z"]}


def test_a_new_row_has_the_17_fields_sorted_and_unescaped(ledger):
    written(ledger, new_row(title="शासन निर्णय"))
    line = ledger.path("2026").read_text()
    assert len(json.loads(line)) == 17
    assert line == json.dumps(json.loads(line), sort_keys=True, ensure_ascii=False) + "\n"


def test_an_unchanged_row_keeps_its_bytes_and_an_unchanged_file_is_not_written(ledger):
    untidy = json.dumps(json.loads(new_row("a", title="निर्णय").to_line()), separators=(",", ":")) + "\n"
    ledger.path("2026").write_text(untidy)
    written(ledger, new_row("old", date(2020, 1, 1)))
    stamp = ledger.path("2020").stat().st_ino
    written(ledger, new_row("b"))
    assert ledger.path("2026").read_text().startswith(untidy)
    assert ledger.path("2020").stat().st_ino == stamp


def test_unknown_fields_survive_a_change(ledger):
    fields = json.loads(new_row("a").to_line())
    fields["later"], fields["download"]["later"] = {"x": [1]}, 2.5
    ledger.path("2026").write_text(json.dumps(fields))
    writer = LedgerWriter(ledger)
    writer.update("a", lambda row: row.with_changes(download=row.download.with_changes(error="changed")))
    writer.save()
    saved = json.loads(ledger.path("2026").read_text())
    assert (saved["later"], saved["download"]["later"], saved["download"]["error"]) == (
        {"x": [1]},
        2.5,
        "changed",
    )


def test_a_file_that_another_program_changed_is_not_overwritten(ledger):
    writer = written(ledger, new_row("a"))
    theirs = ledger.path("2026").read_bytes() + new_row("c").to_line() + b"\n"
    ledger.path("2026").write_bytes(theirs)
    writer.put(new_row("b"))
    with pytest.raises(WorkspaceError, match="changed by another program"):
        writer.save()
    assert ledger.path("2026").read_bytes() == theirs


days = st.sampled_from([None, date(2025, 1, 1), date(2026, 1, 1)])
titles = st.text('a \n\r\0\x85\u2028"\\नि😀')  # whatever could break a line or a string
steps = st.lists(
    st.tuples(st.sampled_from("abcdefgh"), days, titles, st.sampled_from(["go", "save", "reopen"]))
)


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(steps)
def test_the_ledger_holds_whatever_was_last_put_into_it(tmp_path_factory, steps):
    ledger, expected = Ledger(tmp_path_factory.mktemp("ledger")), {}
    writer = LedgerWriter(ledger)
    for key, day, title, then in steps:
        expected[key] = new_row(key, expected[key].gr_date if key in expected else day, title=title)
        writer.put(expected[key])
        if then != "go":
            writer.save()
        if then == "reopen":
            writer = LedgerWriter(ledger)
        assert {record.unique_code: record for record in writer} == expected
    writer.save()
    assert {record.unique_code: record for record in ledger} == expected
