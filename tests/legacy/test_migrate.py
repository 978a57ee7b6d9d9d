import json
from collections import Counter

import pytest

from gr_pipeline.ledger.due import Due
from gr_pipeline.ledger.record import State
from gr_pipeline.ledger.transitions import has_inherited_failure
from gr_pipeline.legacy.migrate import Migrate
from gr_pipeline.reading.status import Status
from gr_pipeline.run.validate import Validate
from tests.support.rows import inherited_upload, item_of, new_row


def migrate(me, **options):
    return Migrate(me.context()).run(**options)


def standing(me):
    """By link, since keys may change: what identifies each row, and what each kind of run would do to it."""
    runs = [Due(mode, me.clock.now(), flag) for mode in ("daily", "weekly") for flag in (False, True)]
    return Counter(
        (
            *(row.source_url, row.title, row.archive.identifier, row.wayback.url, row.lfs_path),
            has_inherited_failure(row),
            *((due.download(row), due.capture(row), due.upload(row), due.link(row)) for due in runs),
            *(due.placeholder(row) for due in runs if due.mode == "weekly" or not due.include_inherited),
        )
        for row in me.records.values()
    )


@pytest.mark.slow
def test_the_real_ledger_is_valid_as_it_is_and_status_agrees_with_an_independent_count(heir):
    rows = [json.loads(line) for content in heir.ledger_bytes.values() for line in content.splitlines()]
    result = Validate(heir.context()).run()
    assert (result.exit_code, result.counters["records"]) == (0, len(rows))
    assert result.counters["warning_long_department_code"] == len(rows)
    attempted = sum(row["download"]["status"] == "attempted" for row in rows)
    assert (result.counters["warning_unfinished_download"], len(result.warnings)) == (attempted, 6)
    counters = Status(heir.context()).run().counters
    assert Counter({state.value: counters[state.value] for state in State}) == Counter(
        r["state"] for r in rows
    )


@pytest.mark.slow
def test_migrating_the_real_ledger_keeps_every_row_and_what_is_due(heir):
    before = standing(heir)
    result = migrate(heir)
    assert standing(heir) == before
    assert {row["new_key"] for row in result.tables["renamed"]} == {
        *("GR_19.11", "Gr_13", "Mregs-clerk_in_Panchat_Samiti"),
        *("ucode_efea6ec85db6569c70d4", "ucode_422fd103b2e591a71fa8"),
    }
    checked = Validate(heir.context()).run()
    assert (checked.errors, checked.warnings) == ([], [])
    tidy = heir.ledger_bytes
    assert (migrate(heir).counters["changed"], heir.ledger_bytes) == (0, tidy)


def test_a_row_without_a_pdf_says_so_and_keeps_its_unknown_fields(me):
    row = new_row("Gr 13", run_type="monthly")
    me.put(
        row.with_changes(
            department_code="finance_department",
            state=State.WAYBACK_UPLOAD_FAILED,
            attempt_counts=row.attempt_counts.with_changes(download=1, wayback=1, archive=2),
            download=row.download.with_changes(
                status="attempted", path="LFS/pdfs/finance_department/Gr 13.pdf"
            ),
            wayback=row.wayback.with_changes(status="failed", error="wayback_upload_failed"),
            archive=row.archive.with_changes(status="failed", error="archive_upload_failed"),
        ).model_copy(update={"note": "kept"})
    )
    before = me.files()
    assert (me.type("migrate", "--dry-run", "--json").json["counters"]["changed"], me.files()) == (1, before)
    migrate(me)
    (tidy,) = me.records.values()
    assert (tidy.unique_code, tidy.department_code, tidy.note) == ("Gr_13", "mahfin", "kept")
    assert (tidy.state, tidy.download.path) == (State.DOWNLOAD_FAILED, "LFS/pdfs/mahfin/2026-03/Gr_13.pdf")
    assert (tidy.wayback.status, tidy.archive.status) == ("not_attempted", "not_attempted")
    assert has_inherited_failure(tidy)


def test_a_key_whose_usable_form_is_taken_stays(me):
    me.put(new_row("Gr 13"), new_row("Gr_13"))
    assert "keeps its key" in migrate(me).warnings[0]
    assert list(me.records) == ["Gr 13", "Gr_13"]


def test_a_link_to_an_error_page_is_replaced_by_the_next_weekly_run(me):
    (document,) = me.publish(1)
    row = inherited_upload(me, document)
    error_page = row.wayback.with_changes(
        status="success", url="https://wayback.invalid/1", archive_status_code="404"
    )
    me.put(row.with_changes(wayback=error_page, state=State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL))
    migrate(me)
    assert me.record(document).state is State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL
    me.weekly()
    assert item_of(me, document).metadata["wayback_url"] == me.record(document).wayback.url != error_page.url
    assert me.box.archive.uploads == []
