"""Whose fault a failure is. It is the GR's own only on the word of a witness: another GR that worked."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from typing import Generic, NamedTuple, TypeVar

from gr_pipeline.errors import Failure, RecordFault, ServiceFailure
from gr_pipeline.ledger.crawl_state import CLOCK_SKEW
from gr_pipeline.ledger.due import is_recent
from gr_pipeline.ledger.record import GRInfo, Stage
from gr_pipeline.ledger.versions import versions_of
from gr_pipeline.run.session import Session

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
    if record.has_passed(stage) and result.tried_at and record.created_at_utc >= moment:
        return Success(record, result.tried_at)
    return None


T = TypeVar("T")
# Tries the stage for a few of these GRs, which it has worked for before, and returns one that works now.
TryAgain = Callable[[Iterable[GRInfo]], GRInfo | None]

_NEWEST = 2000  # rows among which a witness is sought, where it has to be new
_NO_WITNESS = "no attempt is spent until this has worked for another GR"


@dataclass(frozen=True, eq=False)
class _Suspect(Generic[T]):
    entry: T
    record: GRInfo
    fault: RecordFault


class Blame(Generic[T]):
    """Takes the outcomes of one step, and gives back each failure once it is judged.

    With `try_again`, a witness must work after the failure. Without it, any success in this step will do.
    """

    def __init__(self, session: Session, stage: Stage, try_again: TryAgain | None) -> None:
        self._session, self._stage, self._try_again = session, stage, try_again
        self._waiting: list[_Suspect[T]] = []  # for a witness
        self._recent_faults: list[_Suspect[T]] = []  # that have one, and wait for the other recent GRs
        self._successes: list[Success] = []  # the last one, and the recent GRs'
        self._recent_tried: set[str] = set()  # by code, since a GR may have several entries
        self._recent_failed: set[str] = set()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @property
    def recent_tried(self) -> int:
        return len(self._recent_tried)

    @property
    def recent_failed(self) -> int:
        return len(self._recent_failed)

    @property
    def most_recent_failed(self) -> bool:
        return most_failed(self.recent_failed, self.recent_tried)

    def worked(self, record: GRInfo, *, used_service: bool) -> Iterator[tuple[T, Failure]]:
        now = self._session.now()
        if is_recent(record, now):
            self._recent_tried.add(record.unique_code)
        if used_service:
            if self._successes and not is_recent(self._successes[-1].record, now):
                self._successes.pop()
            self._successes.append(Success(record, now))
            yield from self._witnessed_by(self._successes[-1:])

    def failed(self, entry: T, record: GRInfo, failure: Failure) -> Iterator[tuple[T, Failure]]:
        now = self._session.now()
        if is_recent(record, now):
            self._recent_tried.add(record.unique_code)
            self._recent_failed.add(record.unique_code)
        if not isinstance(failure, RecordFault) or failure.code in OF_THE_ROW:
            yield entry, failure
        elif is_never_own(record, failure.code, now):
            yield entry, ServiceFailure(failure.code, failure.detail)
        else:
            self._waiting.append(_Suspect(entry, record, failure))
            if not self._try_again:
                yield from self._witnessed_by(self._successes)

    def settle(self) -> Iterator[tuple[T, Failure]]:
        """Look for a witness outside this step. What still has none is the service's."""
        if self._waiting and self._try_again:
            yield from self._witnessed_by(self._new_success(self._try_again))
        suspects, self._waiting = self._waiting, []
        for suspect in suspects:
            if not self._try_again and self._has_worked_since(suspect):
                yield from self._own(suspect)
            else:
                detail = "; ".join(filter(None, (suspect.fault.detail, _NO_WITNESS)))
                yield suspect.entry, ServiceFailure(suspect.fault.code, detail)

    def conclude(self) -> Iterator[tuple[T, Failure]]:
        """At the step's end."""
        yield from self.settle()
        if self._recent_faults and self.recent_tried < MANY:
            self._count_earlier_successes()
        for suspect in self._recent_faults:
            if self.most_recent_failed:
                yield suspect.entry, ServiceFailure(suspect.fault.code, suspect.fault.detail)
            else:
                yield suspect.entry, suspect.fault

    def _count_earlier_successes(self) -> None:
        """A later run tries only the GRs that failed. Those that came with them and worked still count."""
        now = self._session.now()
        found_on = min(suspect.record.first_seen_crawl_date for suspect in self._recent_faults)
        for record in islice(self._session.ledger.newest_first(), _NEWEST):
            is_as_new = is_recent(record, now) and record.first_seen_crawl_date >= found_on
            if is_as_new and record.has_passed(self._stage):
                self._recent_tried.add(record.unique_code)

    def _witnessed_by(self, successes: list[Success]) -> Iterator[tuple[T, Failure]]:
        now = self._session.now()
        for suspect in self._waiting.copy():
            if any(is_witness(success, suspect.record, now) for success in successes):
                self._waiting.remove(suspect)
                yield from self._own(suspect)

    def _own(self, suspect: _Suspect[T]) -> Iterator[tuple[T, Failure]]:
        if is_recent(suspect.record, self._session.now()):
            self._recent_faults.append(suspect)
        else:
            yield suspect.entry, suspect.fault

    def _new_success(self, try_again: TryAgain) -> list[Success]:
        now, suspects = self._session.now(), [suspect.record for suspect in self._waiting]

        def could_witness(record: GRInfo) -> bool:
            first_worked = Success(record, record.result(self._stage).tried_at or record.created_at_utc)
            return any(is_witness(first_worked, suspect, now) for suspect in suspects)

        in_ledger: Iterable[GRInfo] = self._session.ledger.newest_first()
        if all(is_recent(suspect, now) for suspect in suspects):
            in_ledger = islice(in_ledger, _NEWEST)
        in_step = (success.record for success in self._successes[-1:])
        witness = try_again(filter(could_witness, chain(in_step, in_ledger)))
        if witness is None:
            return []
        return [Success(witness, self._session.now())]

    def _has_worked_since(self, suspect: _Suspect[T]) -> bool:
        """Whether an earlier run met the same failure, and the stage has worked for a newer GR since."""
        failed_at = last_failed_at(suspect.record, self._stage, suspect.fault.code)
        if failed_at is None:
            return False
        for record in islice(self._session.ledger.newest_first(), _NEWEST):
            success = success_since(record, self._stage, failed_at)
            if success and is_witness(success, suspect.record, self._session.now()):
                return True
        return False
