"""Whose fault a failure is. It is the GR's own only on the word of a witness: another GR that worked."""

from datetime import datetime
from typing import NamedTuple

from gr_pipeline.domain.due import is_recent
from gr_pipeline.domain.lifecycle import CLOCK_SKEW
from gr_pipeline.domain.record import GRInfo, Stage
from gr_pipeline.domain.versions import versions_of

MANY = 5  # recent GRs, of which most must not fail
# In place of a recent GR's PDF, these are a firewall or a changed portal far more often than a bad file.
_NOT_THE_FILE = ("not_a_pdf", "wrong_type", "no_link", "bad_url")
_OF_THE_SETTINGS = ("foreign_host",)
OF_THE_ROW = ("replaced", "row_too_long")  # no service has refused anything, so these need no witness


class Success(NamedTuple):
    """A GR for which a stage has worked, and when."""

    record: GRInfo
    at: datetime


def is_never_own(record: GRInfo, code: str, now: datetime) -> bool:
    """Whether a failure is the service's, whatever the other GRs did."""
    return code in _OF_THE_SETTINGS or (code in _NOT_THE_FILE and is_recent(record, now))


def most_failed(failed: int, tried: int) -> bool:
    """Of recent GRs. They are on the portal, so when most of them fail, the cause is not theirs."""
    return tried >= MANY and 2 * failed > tried


def is_witness(success: Success, failed: GRInfo, now: datetime) -> bool:
    """For a recent GR it takes one that is as new, since a change may break only the new links."""
    witness = success.record
    if witness.unique_code == failed.unique_code or success.at > now + CLOCK_SKEW:
        return False
    if not is_recent(failed, now):
        return True
    if failed.created_at_utc > now + CLOCK_SKEW:  # a clock was wrong, so nobody knows how new it is
        return is_recent(witness, now)
    is_as_new = is_recent(witness, now) and witness.first_seen_crawl_date >= failed.first_seen_crawl_date
    return is_as_new and success.at >= failed.created_at_utc


def last_failed_at(record: GRInfo, stage: Stage, code: str) -> datetime | None:
    """When an earlier run met the same failure."""
    results = [record.result(stage)]
    if stage == "wayback":
        results += [version.capture for version in versions_of(record)]
    return next((it.tried_at for it in results if it.fault and it.error_code == code), None)


def success_since(record: GRInfo, stage: Stage, moment: datetime) -> Success | None:
    """If the GR was found after that moment, and has come through the stage."""
    result = record.result(stage)
    has_worked = record.item_has_document if stage == "archive" else result.ok
    if has_worked and result.tried_at and record.created_at_utc >= moment:
        return Success(record, result.tried_at)
    return None
