import codecs
import gzip
import json
from datetime import date

import pytest

from gr_pipeline.errors import GRError
from gr_pipeline.ledger.record import State
from gr_pipeline.legacy import files
from gr_pipeline.values import read_date
from tests.legacy.legacy import PREFIX, append, checkout, listed, uploaded, write
from tests.stand_ins import Document
from tests.support.real_data import real

GR = Document("05", "202401101217404701", "निधी वितरण", date(2024, 1, 10))
CLEAN = json.dumps([listed(GR)], indent=1, ensure_ascii=False)


def append_bytes(me, content):
    path = me.root.parent / "any name"
    path.write_bytes(content)
    return append(me, path)


@pytest.mark.slow
def test_every_row_of_the_real_ledger_stays_byte_for_byte(heir):
    def lines():
        return {line for content in heir.ledger_bytes.values() for line in content.splitlines(keepends=True)}

    rows = json.loads(real("legacy/mahgetGR/import/documents/merged_fetch.json").read_bytes())
    among_old_rows = Document("05", "201201011200000005", "A late one", date(2012, 1, 1))
    known = listed(GR, **{"Unique Code": "Gr 13", "Download": None})
    before = lines()
    result = append(heir, checkout(heir, merged_fetch=[*rows, listed(among_old_rows), known]))
    assert (result.counters["appended"], result.counters["skipped_existing"]) == (len(rows) + 1, 1)
    after = lines()
    assert before < after
    assert len(after - before) == len(rows) + 1


def test_daily_takes_the_appended_rows_and_does_not_upload_what_the_old_job_did(me):
    sent, new = me.publish(2)
    me.box.archive.add_item(PREFIX + sent.code, {f"{sent.code}.pdf": sent.content})
    source = checkout(me, merged_fetch=[listed(sent), listed(new)], archive=[uploaded(sent)])
    assert append(me, source).counters["scanned"] == 2
    assert {record.state for record in me.records.values()} == {State.FETCHED}
    me.daily()
    assert me.box.archive.uploads == [(PREFIX + new.code, f"{new.code}.pdf")]
    assert {record.state for record in me.records.values()} == {State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL}


def test_a_new_address_of_a_known_gr_changes_nothing(me):
    append(me, checkout(me, merged_fetch=[listed(GR)]))
    before = me.ledger_bytes
    moved = listed(GR, Download=listed(GR)["Download"].replace(".pdf", "....pdf"))
    assert append(me, checkout(me, merged_fetch=[moved])).counters["skipped_existing"] == 1
    assert me.ledger_bytes == before


def test_a_dry_run_counts_a_repeated_row_once_and_writes_nothing(me):
    source = checkout(me, merged_fetch=[listed(GR), listed(GR), {"Title": "No code"}])
    counters = me.type("append-ledger", "--source", source, "--dry-run", "--json").json["counters"]
    assert [counters[name] for name in ("appended", "skipped_existing", "skipped_invalid_code")] == [1, 1, 1]
    assert me.files() == {}


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        ("\n" + CLEAN + "\n").replace("\n", "\r\n\r\n").encode(),
        CLEAN.replace(f'"{GR.code}"', GR.code).replace('"146"', "146.0").encode(),
        CLEAN.replace("10-01-2024", "2024-01-10T00:00:00").encode(),
        json.dumps([{f" {name.upper()}": f" {text}\u00a0" for name, text in listed(GR).items()}]).encode(),
    ],
    ids=["bom", "utf-16", "gzip", "crlf", "numbers", "iso-date", "spaces"],
)
def test_a_file_as_people_save_it_gives_the_same_row(me, content):
    assert append_bytes(me, content).warnings == []
    row = me.record(GR)
    assert (row.title, row.gr_date, row.source_url) == (GR.title, GR.date, listed(GR)["Download"])
    assert (row.department_code, row.download.size) == ("mahfin", 146 * 1024)
    assert row.first_seen_crawl_date == date(2026, 3, 3)


@pytest.mark.parametrize(
    "code",
    [
        "2.024011012174047e17",
        "202401101217404701.0",
        '"2.02401E+17"',
        "202401101217404700",
        '"202401101217404000"',
    ],
)
def test_a_code_that_has_lost_digits_is_never_misread(me, code):
    result = append_bytes(me, CLEAN.replace(f'"{GR.code}"', code).encode())
    assert (me.records, result.counters["skipped_invalid_code"]) == ({}, 1)
    assert "lost digits" in result.errors[0].message


@pytest.mark.parametrize(
    "text",
    ["10/1/2024", "10.01.2024", "2024/01/10", "20240110", "10-Jan-2024", "January 10th, 2024", "१०-०१-२०२४"],
)
def test_dates_are_read_in_their_usual_spellings(text):
    assert read_date(text) == date(2024, 1, 10)


@pytest.mark.parametrize("text", ["31-02-2024", "10-01-24", "45301", "", "soon"])
def test_what_is_no_date_goes_to_the_unknown_file_with_a_warning(me, text):
    result = append_bytes(me, CLEAN.replace("10-01-2024", text).encode())
    assert list(me.ledger_bytes) == ["unknown.jsonl"]
    assert f"row 1: {text!r} is not a date" in result.warnings[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b'{"rows": []}', "one JSON array"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (CLEAN.encode()[:-2], "line 11: it is cut off"),
        (CLEAN.encode() * 2, "text follows the end"),
        (CLEAN.encode().replace(b"Finance", b"Fin\xe9nce"), "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-20], "cannot be unpacked"),
        (CLEAN.replace("10-01-2024", "01/10/2024").encode(), "month first"),
        (b"[" * 100_000, "nested too deeply"),
        (CLEAN.replace(GR.title, "x" * 3_000_000).encode(), "longer than 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named_before_anything_is_written(me, content, cause):
    with pytest.raises(GRError, match=cause):
        append_bytes(me, content)
    assert me.files() == {}


def test_rows_are_read_whole_across_the_blocks_of_a_large_file(tmp_path):
    rows = [listed(GR, SN=str(number), Title=GR.title * 100) for number in range(3000)]
    path = write(tmp_path / "large.json", rows)
    assert path.stat().st_size > 3_000_000
    assert list(files.elements(path)) == rows


def test_a_plain_file_over_2_gb_is_refused_unread(me, tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(2_000_000_001)
    with pytest.raises(GRError, match="over the limit of 2 GB"):
        append(me, tmp_path / "huge.json")


@pytest.mark.parametrize("members", [[3_000_000], [900_000] * 4])
def test_a_packed_file_is_measured_unpacked(me, monkeypatch, members):
    monkeypatch.setattr(files, "LARGEST_FILE", 2_000_000)
    with pytest.raises(GRError, match="too large"):
        append_bytes(me, b"".join(gzip.compress(b" " * size) for size in members))
