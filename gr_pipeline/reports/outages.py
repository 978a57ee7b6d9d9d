"""Finding a service that has failed for every recent GR since yesterday.

A run in which only a few GRs fail exits 0, so on quiet days nothing else would show it.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from gr_pipeline.domain.due import Due
from gr_pipeline.domain.lifecycle import CLOCK_SKEW
from gr_pipeline.domain.record import STAGES, GRInfo, Stage
from gr_pipeline.domain.tally import standing

_FAILING_FOR = timedelta(hours=12)  # less than a day, since daily runs start at uneven times


class _Failure(NamedTuple):
    code: str
    due_since: datetime
    tried_at: datetime


class Outages:
    """Notes how the recent GRs have fared in each stage, during a pass through the ledger."""

    def __init__(self, now: datetime) -> None:
        self._latest, self._is_recent = now + CLOCK_SKEW, Due("daily", now).is_recent
        self._last_success = dict.fromkeys(STAGES, datetime.min.replace(tzinfo=UTC))
        self._failures: dict[Stage, list[_Failure]] = {stage: [] for stage in STAGES}

    def watching(self, records: Iterable[GRInfo]) -> Iterator[GRInfo]:
        for record in records:
            for stage in STAGES if self._is_recent(record) else ():
                self._note(record, stage)
            yield record

    def held_up(self, stage: Stage) -> list[str]:
        """The codes that have failed since the stage's last success, if one still did a day later.

        A GR that was due before that success is left out: it failed while others worked.
        """
        failures = [it for it in self._failures[stage] if it.due_since > self._last_success[stage]]
        has_lasted = any(it.tried_at - it.due_since >= _FAILING_FOR for it in failures)
        return [it.code for it in failures] if has_lasted else []

    def _note(self, record: GRInfo, stage: Stage) -> None:
        result, is_done = record.result(stage), standing(record, stage) == "done"
        if result.tried_at is None or result.tried_at > self._latest:
            return  # a time that a wrong clock wrote must not silence the alarm
        if is_done and not result.fault:
            self._last_success[stage] = max(self._last_success[stage], result.tried_at)
        elif not is_done and result.fault == "service":
            failure = _Failure(record.unique_code, _due_since(record, stage), result.tried_at)
            self._failures[stage].append(failure)


def _due_since(record: GRInfo, stage: Stage) -> datetime:
    """A row keeps only its last try, so this stands in for the first."""
    downloaded = record.download.tried_at if stage != "download" else None
    return record.result(stage).retracted_at or downloaded or record.created_at_utc
