import codecs
import json
from datetime import date, timedelta

import pytest

from gr_pipeline.errors import RecordFault, WorkspaceError
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.record import State
from gr_pipeline.ledger.selection import Selection
from gr_pipeline.run import validate as validating
from gr_pipeline.run.validate import Validate
from gr_pipeline.stages.requeue import Requeue
from tests.support.rows import LONG_AGO, PDF, kinds, new_row

FIRST, SECOND, THIRD = (new_row(f"20260302000000000{digit}") for digit in "123")
OLDER = [new_row(f"20250302000000000{digit}", date(2025, 3, 2)) for digit in "12"]


def validate(me, **options):
    return Validate(me.context()).run(**options)


def write(me, year, *lines):
    content = b"".join(line if isinstance(line, bytes) else line.to_line() + b"\n" for line in lines)
    (me.workspace.ledger / f"{year}.jsonl").write_bytes(content)


def edited(record, **fields):
    return json.dumps(json.loads(record.to_line()) | fields).encode() + b"\n"


def quarantined(me):
    return b"".join(path.read_bytes() for path in (me.workspace.documents / "quarantine").iterdir())


def test_a_large_file_that_git_lfs_tracks_is_no_error(me, monkeypatch):
    me.put(new_row())
    monkeypatch.setattr(validating, "GITHUB_REFUSES", 100)
    assert me.type("validate").code == 1
    (me.root / ".gitattributes").write_text("import/grinfo/2026.jsonl filter=lfs diff=lfs merge=lfs -text\n")
    assert me.type("validate").code == 0


def test_every_row_that_the_stages_write_is_valid(me):
    _, missing, reuploaded, _ = me.publish(4)
    me.box.portal.set_file(missing, None)
    me.daily()
    me.box.portal.reupload(reuploaded, missing.content)
    me.monthly()
    me.weekly()
    Requeue(me.context()).run(Selection(codes=(missing.code,)))
    revised = me.record(reuploaded)
    assert me.record(missing).state is State.ARCHIVE_UPLOADED_WITHOUT_DOCUMENT
    assert len(revised.versions) == 2
    assert validate(me).errors == []

    lost = transitions.bytes_lost(revised, revised.versions[1].sha256, RecordFault("lost"), me.clock.now())
    lost = transitions.bytes_lost(lost, lost.download.sha256, RecordFault("lost"), me.clock.now())
    me.put(lost)
    assert validate(me).errors == []
    me.put(transitions.downloaded(lost, PDF, me.clock.now()))
    before = me.files()
    with me.workspace.lock.held_by("another run"):
        result = validate(me)
    assert (result.status, result.errors, result.warnings, result.counters["records"]) == ("ok", [], [], 4)
    assert me.files() == before


@pytest.mark.parametrize(
    ("line", "kind", "cause"),
    [
        (b'{"unique_code": "1\n', "unreadable", "not one JSON object"),
        (edited(SECOND, gr_date="02-03-2026"), "unreadable", "YYYY-MM-DD"),
        (edited(SECOND, unique_code=2.026e17), "unreadable", "unique_code"),
        (FIRST, "duplicate_key", "already in 2026.jsonl"),
        (OLDER[0], "wrong_partition", "belongs in 2025.jsonl"),
        (edited(SECOND, state="WAYBACK_UPLOADED"), "wrong_state", "amount to FETCHED"),
        (edited(SECOND, wayback={"status": "success"}), "unproven_success", "wayback.url"),
        (
            SECOND.with_changes(attempt_counts=SECOND.attempt_counts.with_changes(archive=3)),
            "bad_attempts",
            "0 to 2",
        ),
        (edited(SECOND, last_seen_crawl_date="2020-01-01"), "bad_dates", "before first_seen"),
        (edited(SECOND, lfs_path="LFS/../.env"), "bad_path", "under LFS/"),
        (edited(SECOND, lfs_path="/home/me/1.pdf"), "bad_path", "under LFS/"),
        (transitions.downloaded(SECOND, PDF.with_changes(sha256="abc"), LONG_AGO), "bad_hash", "64"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_names_the_file_the_line_and_the_remedy(me, line, kind, cause):
    write(me, 2026, FIRST, b"\n", line)
    result = validate(me)
    assert (result.exit_code, kinds(result)) == (1, [kind])
    assert all(text in result.errors[0].message for text in ("2026.jsonl, line 3", cause, "Correct the line"))


def test_a_ledger_saved_on_windows_is_valid(me):
    write(me, 2026, codecs.BOM_UTF8, FIRST.to_line(), b"\r\n\r\n  ", SECOND.to_line())
    assert validate(me).counters == {"files": 1, "records": 2, "errors": 0}


@pytest.mark.parametrize("name", ["crawl-state.json", "watchlist.json", "changes/2026.jsonl"])
def test_damage_beside_the_ledger_is_an_error(me, name):
    (me.workspace.documents / "changes").mkdir(parents=True)
    (me.workspace.documents / name).write_text("{")
    result = validate(me)
    assert (result.exit_code, kinds(result)) == (1, ["damaged_document"])
    assert name in result.errors[0].message


def test_a_file_near_githubs_limit_is_a_warning_and_over_it_an_error(me, monkeypatch):
    write(me, 2026, FIRST)
    monkeypatch.setattr(validating, "NEARLY_TOO_LARGE", 100)
    assert (validate(me).status, "GitHub refuses" in validate(me).warnings[0]) == ("ok", True)
    monkeypatch.setattr(validating, "GITHUB_REFUSES", 200)
    assert kinds(validate(me)) == ["file_too_large"]


def test_a_damaged_line_stops_a_writer_until_it_is_repaired_and_no_byte_is_lost(me):
    damaged = [b"<<<<<<< HEAD\r\n", b"\xff\xfe\0 not text\n", b"x" * 4_500_000 + b"\n", b'{"cut']
    write(me, 2026, FIRST, *damaged[:3], SECOND.to_line() + b" \n", damaged[3])
    before = me.ledger_bytes
    assert me.type("migrate").code == 1
    files = me.files()
    rehearsal = validate(me, repair=True, dry_run=True)
    assert (rehearsal.counters["quarantined"], me.ledger_bytes, me.files()) == (4, before, files)

    typed = me.type("validate", "--repair")
    assert (typed.code, "import/documents/quarantine/" in typed.err) == (0, True)
    assert quarantined(me) == b"".join(damaged) + b"\n"
    assert me.ledger_bytes == {"2026.jsonl": FIRST.to_line() + b"\n" + SECOND.to_line() + b" \n"}
    assert me.type("migrate").code == 0


def test_repair_moves_a_sound_row_to_its_year_in_order(me):
    write(me, 2025, codecs.BOM_UTF8, SECOND, OLDER[1].to_line())
    write(me, 2026, FIRST, OLDER[0], THIRD)
    result = validate(me, repair=True)
    assert (result.status, result.counters["moved"], result.counters["quarantined"]) == ("ok", 2, 0)
    assert list(me.records.values()) == [*OLDER, FIRST, SECOND, THIRD]


def test_of_two_rows_with_one_key_repair_keeps_the_later(me):
    later = transitions.downloaded(FIRST, PDF, LONG_AGO + timedelta(days=1))
    write(me, 2025, SECOND)
    write(me, 2026, FIRST, later, SECOND)
    assert validate(me, repair=True).status == "ok"
    assert list(me.records.values()) == [later, SECOND]
    assert quarantined(me).splitlines() == [SECOND.to_line(), FIRST.to_line()]


def test_repair_waits_for_no_other_writer(me):
    with me.workspace.lock.held_by("another run"), pytest.raises(WorkspaceError, match="locked"):
        validate(me, repair=True)


def test_a_damaged_line_of_the_history_is_named_and_is_no_error(me):
    me.weekly()
    me.workspace.history.write_bytes(me.workspace.history.read_bytes() + b"\n<<<<<<< HEAD\n")
    typed = me.type("validate")
    assert (typed.code, "first line 3" in typed.err) == (0, True)
