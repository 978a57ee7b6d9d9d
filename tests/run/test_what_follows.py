"""A reported failure says what happens next."""

import pytest

from gr_pipeline.errors import RecordFault, ServiceFailure
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.record import ItemFile
from gr_pipeline.run.stage_loop import what_follows
from tests.support.rows import CAPTURE, LONG_AGO, PDF, add_witness, new_row, row_of

OWN, SERVICE = RecordFault("http_404"), ServiceFailure("timeout")
RETRIED = "A later run tries again."
GIVEN_UP = "It has used its attempts; `gr-pipeline requeue` gives them back."
NEW_URL = "https://portal.invalid/corrected.pdf"


def with_item(row, *files):
    return transitions.archived(row, identifier="id", url="url", files=files, wayback_url="", at=LONG_AGO)


NEW = new_row()
DOWNLOADED = transitions.downloaded(NEW, PDF, LONG_AGO)
CAPTURED = transitions.captured(DOWNLOADED, CAPTURE, LONG_AGO)
UNLINKED = with_item(CAPTURED, ItemFile(name="1.pdf", sha256=PDF.sha256))


@pytest.mark.parametrize(
    ("row", "stage", "failures", "expected"),
    [
        (NEW, "download", [SERVICE] * 5, RETRIED),
        (NEW, "download", [OWN], RETRIED),
        (NEW, "download", [OWN, OWN], GIVEN_UP),
        (with_item(NEW), "download", [OWN] * 9, RETRIED),  # at growing intervals, for ever
        (DOWNLOADED, "download", [OWN], RETRIED),  # by backfill, for the dataset
        (DOWNLOADED, "wayback", [OWN], RETRIED),
        (DOWNLOADED, "wayback", [OWN, SERVICE, OWN], GIVEN_UP),
        (CAPTURED, "archive", [OWN], RETRIED),
        (CAPTURED, "archive", [OWN, OWN], GIVEN_UP),
        (UNLINKED, "archive", [OWN] * 3, RETRIED),
    ],
)
def test_the_row_decides(row, stage, failures, expected):
    for failure in failures:
        row = transitions.failed(row, stage, failure, LONG_AGO)
    assert what_follows(failures[-1], stage, row, LONG_AGO) == expected


@pytest.mark.parametrize(("times", "expected"), [(1, RETRIED), (2, GIVEN_UP)])
def test_a_later_address_has_its_own_attempts(times, expected):
    row = transitions.reuploaded(DOWNLOADED, NEW_URL, LONG_AGO.date())
    for _ in range(times):
        row = transitions.revision_failed(row, NEW_URL, OWN, LONG_AGO)
    assert what_follows(OWN, "download", row, LONG_AGO) == expected


@pytest.mark.parametrize(
    ("failure", "expected"), [(SERVICE, "The next run of this command tries again."), (OWN, "")]
)
def test_work_without_attempts_promises_no_scheduled_run(failure, expected):
    assert what_follows(failure, None, None, LONG_AGO) == expected


def test_a_run_says_it_and_the_row_keeps_only_the_failure(me):
    (gr,) = me.publish(1)
    me.put(row_of(gr))
    me.box.portal.set_file(gr, None)
    add_witness(me)
    for expected in (RETRIED, GIVEN_UP):
        (error,) = me.run("weekly", "gr-site").errors
        assert error.message == f"{me.record(gr).download.error}. {expected}"
