"""Finding a stage that has been failing for recent GRs since yesterday.

A run in which only a few GRs fail exits 0, so on quiet days nothing else would show it.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from gr_pipeline.ledger.crawl_state import CLOCK_SKEW
from gr_pipeline.ledger.due import is_recent
from gr_pipeline.ledger.record import STAGES, GRInfo, Stage
from gr_pipeline.ledger.tally import standing
from gr_pipeline.run import blame
from gr_pipeline.run.blame import Success

# Half a day short, since daily runs start at uneven times.
_SECOND_DAY, _THIRD_DAY = timedelta(hours=12), timedelta(hours=36)


class _Failure(NamedTuple):
    record: GRInfo
    code: str
    due_since: datetime
    tried_at: datetime


class Outages:
    """Notes how the recent GRs have fared in each stage, during a pass through the ledger."""

    def __init__(self, now: datetime) -> None:
        self._now = now
        self._successes: dict[Stage, list[Success]] = {stage: [] for stage in STAGES}
        self._failures: dict[Stage, list[_Failure]] = {stage: [] for stage in STAGES}

    def consider(self, record: GRInfo) -> None:
        if is_recent(record, self._now):
            for stage in STAGES:
                self._note(record, stage)

    def held_up(self, stage: Stage) -> list[str]:
        """The codes that wait for the service, if its trouble has lasted.

        That is by the second day while it works for no GR that is as new, and otherwise by the third.
        """
        failures = self._failures[stage]
        unwitnessed = [it for it in failures if not self._has_witness(it, stage)]
        if _has_lasted(unwitnessed, _SECOND_DAY):
            return _codes(unwitnessed)
        if not self._most_fail(stage):
            failures = [it for it in failures if blame.is_never_own(it.record, it.code, self._now)]
        return _codes(failures) if _has_lasted(failures, _THIRD_DAY) else []

    def _has_witness(self, failure: _Failure, stage: Stage) -> bool:
        later = (success for success in self._successes[stage] if success.at >= failure.due_since)
        return any(blame.is_witness(success, failure.record, self._now) for success in later)

    def _most_fail(self, stage: Stage) -> bool:
        """Of the GRs that were tried on the day of the last failure, or later."""
        since = max((it.tried_at for it in self._failures[stage]), default=self._now) - _SECOND_DAY
        failed = sum(it.tried_at >= since for it in self._failures[stage])
        worked = sum(success.at >= since for success in self._successes[stage])
        return blame.most_failed(failed, failed + worked)

    def _note(self, record: GRInfo, stage: Stage) -> None:
        result, is_done = record.result(stage), standing(record, stage) == "done"
        if result.tried_at is None or result.tried_at > self._now + CLOCK_SKEW:
            return  # a time that a wrong clock wrote must not silence the alarm
        if is_done and not result.fault:
            self._successes[stage].append(Success(record, result.tried_at))
        elif not is_done and result.fault == "service":
            failure = _Failure(record, result.error_code, _due_since(record, stage), result.tried_at)
            self._failures[stage].append(failure)


def _has_lasted(failures: list[_Failure], span: timedelta) -> bool:
    return any(it.tried_at - it.due_since >= span for it in failures)


def _codes(failures: list[_Failure]) -> list[str]:
    return [it.record.unique_code for it in failures]


def _due_since(record: GRInfo, stage: Stage) -> datetime:
    """A row keeps only its last try, so this stands in for the first."""
    downloaded = record.download.tried_at if stage != "download" else None
    return record.result(stage).retracted_at or downloaded or record.created_at_utc
