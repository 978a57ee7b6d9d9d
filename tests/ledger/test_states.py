"""The eight states, their transitions, and what is due."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gr_pipeline.errors import Deferred, RecordFault, ServiceFailure
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.due import Due
from gr_pipeline.ledger.record import STAGES, GRInfo, ItemFile, State
from tests.support.rows import CAPTURE, LONG_AGO, PDF, new_row

AT = LONG_AGO
OWN, SERVICE = RecordFault("http_404"), ServiceFailure("timeout")


def archived(row, files):
    link = row.archive.wayback_url if row.archive.ok else row.wayback.url
    return transitions.archived(row, identifier="id", url="url", files=files, wayback_url=link, at=AT)


STEPS = {
    "download": lambda row: transitions.downloaded(row, PDF, AT),
    "capture": lambda row: transitions.captured(row, CAPTURE, AT),
    "upload": lambda row: archived(row, [ItemFile(name="1.pdf", sha256=PDF.sha256)]),
    "placeholder": lambda row: archived(row, []),
    "link": lambda row: transitions.linked(row, AT),
} | {f"{stage}-fails": lambda row, stage=stage: transitions.failed(row, stage, OWN, AT) for stage in STAGES}


def after(steps):
    row = new_row()
    for step in steps.split():
        row = STEPS[step](row)
    return row


@pytest.mark.parametrize(
    ("steps", "state"),
    [
        ("", "FETCHED"),
        ("download", "DOWNLOAD_SUCCESS"),
        ("download-fails", "DOWNLOAD_FAILED"),
        ("download-fails download", "DOWNLOAD_SUCCESS"),
        ("download capture", "WAYBACK_UPLOADED"),
        ("download wayback-fails", "WAYBACK_UPLOAD_FAILED"),
        ("download wayback-fails capture", "WAYBACK_UPLOADED"),
        ("download capture archive-fails", "WAYBACK_UPLOADED"),
        ("download capture upload", "ARCHIVE_UPLOADED_WITH_WAYBACK_URL"),
        ("download wayback-fails upload", "ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL"),
        ("download wayback-fails upload capture", "ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL"),
        ("download wayback-fails upload capture link", "ARCHIVE_UPLOADED_WITH_WAYBACK_URL"),
        ("download-fails placeholder", "ARCHIVE_UPLOADED_WITHOUT_DOCUMENT"),
        ("download-fails placeholder download capture", "ARCHIVE_UPLOADED_WITHOUT_DOCUMENT"),
        ("download-fails placeholder download upload", "ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL"),
        ("download-fails placeholder download capture upload link", "ARCHIVE_UPLOADED_WITH_WAYBACK_URL"),
    ],
)
def test_each_way_through_the_stages_ends_in_its_state(steps, state):
    assert after(steps).state is State[state]


def test_a_record_gets_two_attempts_and_an_outage_spends_none():
    weekly, row = Due("weekly", AT), new_row()
    for _ in range(5):
        row = transitions.failed(row, "download", SERVICE, AT)
    assert (row.state, row.attempts("download"), weekly.download(row)) == (State.DOWNLOAD_FAILED, 0, True)
    assert not weekly.placeholder(row)
    assert weekly.download(after("download-fails"))
    assert not weekly.download(after("download-fails download-fails"))


@pytest.mark.parametrize(("failure", "is_due"), [(SERVICE, True), (OWN, False)])
def test_an_outage_does_not_cost_backfill_its_try_at_a_row_whose_attempts_were_inherited(failure, is_due):
    row = after("download capture")
    row = row.with_changes(
        archive=row.archive.with_changes(status="failed"),
        attempt_counts=row.attempt_counts.with_changes(archive=2),
    )
    backfill = Due("backfill", AT)
    assert backfill.upload(row)
    assert backfill.upload(transitions.failed(row, "archive", failure, AT)) is is_due


def test_a_missing_document_is_retried_at_growing_intervals():
    row, weeks = after("download-fails placeholder"), []
    for week in range(1, 110):
        now = AT + timedelta(weeks=week)
        if Due("weekly", now).download(row):
            weeks.append(week - sum(weeks))
            row = transitions.failed(row, "download", OWN, now)
    assert weeks == [1, 2, 4, 8, 16, 26, 26, 26]
    assert row.attempts("download") == 2


def test_a_download_waits_three_days_for_wayback_to_try_it():
    row = after("download")
    assert not Due("daily", AT + timedelta(days=2, hours=23)).upload(row)
    assert Due("daily", AT + timedelta(days=3)).upload(row)
    assert Due("daily", AT).upload(after("download wayback-fails"))


outcomes = st.sampled_from([None, OWN, SERVICE, Deferred("queued", wait=timedelta(hours=20))])
WORK = {
    "download": "download",
    "capture": "wayback",
    "upload": "archive",
    "placeholder": "archive",
    "link": "archive",
}


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(st.tuples(st.sampled_from(list(WORK)), outcomes, st.integers(0, 40)), max_size=30))
def test_no_series_of_outcomes_undoes_a_success_or_claims_too_much(tries):
    row, now = new_row(), AT
    for work, failure, days in tries:
        now += timedelta(days=days)
        if not getattr(Due("weekly", now), work)(row):
            continue
        before, row = row, transitions.failed(row, WORK[work], failure, now) if failure else STEPS[work](row)
        assert all(row.result(stage).ok >= before.result(stage).ok for stage in STAGES)
        assert all(row.attempts(stage) <= 2 for stage in STAGES)
        assert row.attempt_counts == before.attempt_counts or failure in (None, OWN)
        assert row.download.ok or not (row.wayback.ok or row.item_has_document)
        assert row.wayback.ok or row.state is not State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL
        assert GRInfo.model_validate_json(row.to_line()).to_line() == row.to_line()
