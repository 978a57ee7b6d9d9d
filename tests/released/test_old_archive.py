"""An archive that an earlier release wrote opens whole, and later runs lose nothing of it."""

import json
from datetime import timedelta

import pytest

from gr_pipeline import Reader
from tests.released import old_archive
from tests.released.old_archive import DOCUMENTS, REUPLOADED, SECOND_VERSION, WHOLE, stored_rows
from tests.released.recordings import lost
from tests.stand_ins import made_up_documents

STAGES = ("download", "wayback", "archive")
# What a success says about a copy. A later run may add to it, and may update the other fields.
CLAIMS = ("status", "path", "sha256", "size", "url", "identifier", "files")


@pytest.fixture(autouse=True, params=old_archive.RELEASES)
def _restored(me, request):
    old_archive.restore(me, request.param)


def succeed(me, *arguments):
    typed = me.type(*arguments, "--json")
    assert typed.code == 0, typed.out + typed.err
    return typed.json


def stored_events(me):
    return [
        json.loads(line)
        for path in me.root.glob("import/documents/changes/*")
        for line in path.read_bytes().splitlines()
    ]


def claims(row):
    successes = {stage: row[stage] for stage in STAGES if row[stage]["status"] == "success"}
    if not row["archive"].get("has_document"):
        successes.pop("archive", None)
    return {
        **{name: row[name] for name in ("title", "gr_date", "source_url", "created_at_utc")},
        **{stage: {name: part[name] for name in CLAIMS if name in part} for stage, part in successes.items()},
        "revisions": [[each["url"], each["download"]["sha256"]] for each in row.get("revisions", ())],
    }


def test_every_row_reads_back_with_every_value(me):
    rows = stored_rows(me.root)
    assert set(rows) == {document.code for document in DOCUMENTS}
    read = {record.unique_code: json.loads(record.to_line()) for record in Reader(me.root).records()}
    assert lost(rows, read) == []


def test_every_event_reads_back_with_every_value(me):
    events = stored_events(me)
    assert [event["kind"] for event in events] == ["reuploaded"]
    assert lost(events, [change.model_dump(mode="json") for change in Reader(me.root).changes()]) == []
    assert REUPLOADED.code in json.dumps(succeed(me, "changes")["tables"])


@pytest.mark.parametrize("command", ["validate", "status", "audit"])
def test_a_check_counts_every_row_and_finds_no_fault(me, command):
    before = stored_rows(me.root)
    result = succeed(me, command)
    assert (result["counters"]["records"], result["errors"]) == (len(DOCUMENTS), [])
    assert stored_rows(me.root) == before


def test_the_audit_knows_the_hash_of_the_second_version(me):
    path = me.root / stored_rows(me.root)[REUPLOADED.code]["revisions"][0]["download"]["path"]
    path.write_bytes(SECOND_VERSION.replace(b"corrected", b"corrupted"))
    typed = me.type("audit", "--json")
    assert typed.code != 0
    assert REUPLOADED.code in typed.out


def test_search_and_show_find_the_rows(me):
    assert WHOLE.code in json.dumps(succeed(me, "search", WHOLE.title)["tables"])
    shown = json.dumps(succeed(me, "show", REUPLOADED.code))
    assert stored_rows(me.root)[REUPLOADED.code]["revisions"][0]["url"] in shown


def test_the_earlier_runs_are_listed(me):
    run_ids = [folder.name for folder in me.root.glob("LFS/runs/*/*")]
    listed = json.dumps(succeed(me, "runs")["tables"])
    assert run_ids
    assert [run_id for run_id in run_ids if run_id not in listed] == []


def test_the_unfinished_monthly_goes_on_where_it_stopped(me):
    me.clock.ahead = me.state.run.started_at + timedelta(days=1) - me.clock.now()  # progress lasts a month
    assert me.monthly().status == "ok"
    asked = set(map(old_archive.department_in, me.box.portal.requests_to("listing")))
    assert asked - {None, ""} == set(old_archive.UNCRAWLED)


@pytest.mark.parametrize("command", ["daily", "weekly"])
def test_a_further_run_keeps_every_row_success_event_and_pdf(me, command):
    before, events = stored_rows(me.root), stored_events(me)
    pdfs = {path: path.read_bytes() for path in me.root.rglob("*.pdf")}
    (new,) = made_up_documents(1, seed=1)
    me.box.portal.publish(new)
    succeed(me, command, "--no-prefect")
    after = stored_rows(me.root)
    assert lost(*({code: claims(row) for code, row in rows.items()} for rows in (before, after))) == []
    assert lost(events, stored_events(me)) == []
    assert {path: path.read_bytes() for path in pdfs} == pdfs
    assert f"in.gov.maharashtra.gr.{WHOLE.code}" not in dict(me.box.archive.uploads)
    worked_on = new if command == "daily" else old_archive.FETCHED
    assert after[worked_on.code]["archive"]["status"] == "success"
    succeed(me, "validate")


def test_status_readme_resolves_the_conflict_that_merging_a_new_release_leaves(me):
    succeed(me, "status-readme")
    readme = me.root / "README.md"
    total = f"- Total records: {len(DOCUMENTS)}"
    conflict = f"<<<<<<< HEAD\n- Total records: 0\n=======\n>>>>>>> new\n{total}"
    readme.write_text("My own text.\n" + readme.read_text().replace(total, conflict))
    assert "<<<<<<<" in readme.read_text()
    succeed(me, "status-readme")
    text = readme.read_text()
    assert text.startswith("My own text.\n")
    assert [text.count(part) for part in ("<<<", "===", ">>>", "- Total records", total)] == [0, 0, 0, 1, 1]
