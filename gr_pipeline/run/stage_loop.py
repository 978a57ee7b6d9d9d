"""The loop that every stage runs: start work, classify its outcome, stop when told, and save."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Generic, TypeVar

from gr_pipeline.errors import (
    Deferred,
    Failure,
    HostBlocked,
    Interrupted,
    RecordFault,
    ServiceFailure,
    StopStage,
)
from gr_pipeline.ledger.crawl_state import Lifecycle, Progress
from gr_pipeline.ledger.due import will_be_retried
from gr_pipeline.ledger.record import GRInfo, Stage
from gr_pipeline.net.evidence import watched
from gr_pipeline.net.pacing import IN_A_ROW, Breaker
from gr_pipeline.net.stop_signal import HEARTBEAT, Work
from gr_pipeline.result import Result
from gr_pipeline.run.blame import Blame, TryAgain
from gr_pipeline.run.session import Session

log = logging.getLogger(__name__)
T = TypeVar("T")

_RETRIED = "A later run tries again."
_GIVEN_UP = "It has used its attempts; `gr-pipeline requeue` gives them back."
_RETRIED_BY_THE_COMMAND = "The next run of this command tries again."


@dataclass(frozen=True)
class Step(Generic[T]):
    """A queue of work within a stage, and the function that does one entry of it."""

    queue: Sequence[T]
    attempt: Callable[[T], str]  # does one entry and records it; returns the name of the counter to add to
    record_failure: Callable[[T, Failure], object] = lambda _entry, _failure: None
    name: Callable[[T], str] = str
    at_once: int = 1
    most: int | None = None  # entries in one run
    repeats: Container[T] = ()  # entries whose last try met a service failure
    # Where a failure can spend an attempt: the stage. The `name` of an entry is then its GR's key.
    stage: Stage | None = None
    try_again: TryAgain | None = None  # finds a witness, for a stage that can be repeated at no cost
    neutral_outcomes: Container[str] = ()  # successes that did not use the service, and witness nothing


def what_follows(failure: Failure, stage: Stage | None, record: GRInfo | None, now: datetime) -> str:
    """What becomes of work that has failed. `record` is its row afterwards, in a stage that has attempts."""
    if stage is None or record is None:
        # Work that no row keeps track of. After its own fault it may be dropped, so nothing is promised.
        return "" if isinstance(failure, RecordFault) else _RETRIED_BY_THE_COMMAND
    if isinstance(failure, RecordFault) and not will_be_retried(record, stage, now):
        return _GIVEN_UP
    return _RETRIED


def _followed_by(failure: Failure, sentence: str) -> str:
    if not sentence:
        return str(failure)
    return f"{str(failure).removesuffix('.')}. {sentence}"


class StageLoop:
    """Works through a stage's steps. Work runs in threads, so that this one can save on a signal."""

    def __init__(
        self,
        session: Session,
        name: str,
        *,
        limit: int | None = None,
        share: float = 1,
        result: Result | None = None,
        is_held: Callable[[], bool] = lambda: False,
        quiet: bool = False,
    ) -> None:
        """No work is started after this `share` of the time that is left.

        A command's only stage may count in the command's own `result`. With `quiet`, no success is logged.
        """
        self.result, self._quiet = result or Result(command=name, dry_run=session.dry_run), quiet
        self.result.start_counting("due", "failed", "left")
        self.progress = Progress(status=Lifecycle.RUNNING, total=0, started_at=session.now())
        self.stopped = self._was_interrupted = False
        self._until = time.monotonic() + session.context.stop.seconds_left * share
        self.service_failures = 0
        self._session, self._stop, self._is_held = session, session.context.stop, is_held
        self._allowed = limit
        self._give_up_at: float | None = None
        self._waiting: deque[Any] = deque()
        self._successes: dict[str, str] = {}  # the counter that each subject raised
        self._breaker = Breaker()
        session.context.tracker.show(name, self.progress)

    @property
    def is_open(self) -> bool:
        """Whether more work may start."""
        return not (self.stopped or self._stop.is_set) and time.monotonic() < self._until

    @property
    def has_met_a_limit(self) -> bool:
        """Whether the limit on records, or the budget of bytes, is used up."""
        return self._allowed == 0 or self._was_interrupted

    def work_through(self, step: Step[T], *, reads_only: bool = False) -> bool:
        """Return whether every entry was tried. A dry run only counts them, unless `reads_only`."""
        taken = step.queue[: step.most][: self._allowed]
        if self._allowed is not None:
            self._allowed -= len(taken)
        self.result.count("due", len(step.queue))
        self.progress.total = (self.progress.total or 0) + len(taken)
        before = self.progress.handled
        if reads_only or not self._session.dry_run:
            self._drive(step, deque(taken))
        left = len(step.queue) - (self.progress.handled - before)
        self.result.count("left", left)
        return not left

    def call(self, request: Callable[[], T]) -> T:
        """Make a request outside any step. A signal need not wait for its reply."""
        return self._stop.wait_for(partial(watched, request), self._tick)

    def stop(self, failure: Failure) -> None:
        """End the stage early. The stages after it still run."""
        if not self.stopped:
            self.stopped, self.progress.error = True, str(failure)
            self.result.problem("", failure.code, f"Stopped early. {failure}", makes="partial")

    def pass_over(self, block: HostBlocked) -> None:
        """Count work that a blocked host keeps back. The block is reported once."""
        self.result.count("blocked")
        if all(error.message != str(block) for error in self.result.errors):
            self.result.problem("", block.code, str(block), makes="partial")

    def take_back(self, subject: str, failure: Failure) -> None:
        """Work that was counted as a success has turned out to be a failure."""
        outcome = self._successes.pop(subject, None)
        if outcome:
            self.result.count(outcome, -1)
            self.result.codes[outcome].remove(subject)
            self.result.handled("failed", subject)
            self.result.problem(subject, failure.code, _followed_by(failure, _RETRIED))
            self.progress.done -= 1
            self.progress.count_failure()

    def finish(self, *, cheaply: bool = False) -> Result:
        """End the stage, save, and return its result. `cheaply` is passed to `Session.save`."""
        result, left = self.result, self.result.counters["left"]
        if self._stop.cancelled:
            result.worsen("cancelled")
        elif left and not (self.stopped or self._session.dry_run):
            cause = "A limit was reached" if self.is_open else "The time budget has ended"
            result.note(f"{cause}: {result.command} leaves {left:,} for a later run.")
        status = Lifecycle.COMPLETED
        if self.stopped:
            status = Lifecycle.ERROR
        elif self._stop.is_set and left:
            status = Lifecycle.CANCELLED
        self.progress.end(status, self._session.now(), self.progress.error)
        self._session.save(cheaply=cheaply)
        counted = ", ".join(f"{amount:,} {name}" for name, amount in result.counters.items() if amount)
        log.info("%s: %s", result.command, counted or "ended")
        return result

    def _drive(self, step: Step[T], waiting: deque[T]) -> None:
        running: dict[Work[str], T] = {}
        blame = self._blame_for(step)
        self._give_up_at, self._waiting = None, waiting
        try:
            while (running or (waiting and self.is_open)) and not self._has_given_up():
                self._start_work(step, running, blame.waiting if blame else 0)
                self._tick()
                wait(running, HEARTBEAT, FIRST_COMPLETED)
                for work in [work for work in running if work.done()]:
                    entry, outcome = running.pop(work), work.exception() or work.result()
                    if isinstance(outcome, Interrupted):
                        self._was_interrupted = True
                        waiting.clear()
                    elif blame:
                        self._judge(step, blame, entry, outcome)
                    else:
                        self._count(step, entry, outcome)
            if blame:
                self._conclude(step, blame)
        finally:
            for work in running:
                work.is_abandoned = True

    def _start_work(self, step: Step[T], running: dict[Work[str], T], unjudged: int) -> None:
        """Never start more than could fail before the breaker trips."""
        room = self._breaker.room - unjudged
        while self._waiting and self.is_open and len(running) < min(step.at_once, room):
            if len(running) + 1 == room:
                self._waiting.rotate()  # neighbours fail alike, so the last chance is the queue's far end
            entry = self._waiting.popleft()
            running[Work(partial(watched, step.attempt, entry))] = entry

    def _has_given_up(self) -> bool:
        """Whether the run must stop, and has waited long enough for the work under way."""
        if not self._stop.is_set:
            return False
        if self._give_up_at is None:
            self._session.save()
        grace = self._stop.grace
        self._give_up_at = min(self._give_up_at or math.inf, time.monotonic() + grace)
        return time.monotonic() > self._give_up_at

    def _blame_for(self, step: Step[T]) -> Blame[T] | None:
        if step.stage is None:
            return None
        try_again = step.try_again
        if try_again is None:
            return Blame(self._session, step.stage, None)
        return Blame(self._session, step.stage, lambda records: self.call(partial(try_again, records)))

    def _judge(self, step: Step[T], blame: Blame[T], entry: T, outcome: str | BaseException) -> None:
        record = self._session.ledger.get(step.name(entry))
        if isinstance(outcome, RecordFault | ServiceFailure):
            self._count_all(step, blame.failed(entry, record, outcome))
        else:
            if isinstance(outcome, str):
                self._count_all(step, blame.worked(record, used_service=outcome not in step.neutral_outcomes))
            self._count(step, entry, outcome)
        if blame.waiting and blame.waiting >= self._breaker.room:
            self._count_all(step, blame.settle())

    def _conclude(self, step: Step[T], blame: Blame[T]) -> None:
        self._count_all(step, blame.conclude())
        if blame.most_recent_failed and not self.stopped:
            cause = f"{blame.recent_failed} of {blame.recent_tried} recent GRs failed. No attempt was spent."
            self.result.problem("", "recent_failed", f"{cause} {_RETRIED}", makes="partial")

    def _count_all(self, step: Step[T], judged: Iterator[tuple[T, Failure]]) -> None:
        try:
            for entry, failure in judged:
                self._count(step, entry, failure)
        except Interrupted:  # nobody knows whose fault the rest were, so they stay untried
            self._waiting.clear()

    def _tick(self) -> None:
        self._session.context.tracker.set_rate_limited(self._is_held())
        self._session.save_when_due()

    def _count(self, step: Step[T], entry: T, outcome: str | BaseException) -> None:
        if isinstance(outcome, str):
            level = logging.DEBUG if self._quiet else logging.INFO
            log.log(level, "%s: %s: %s", self.result.command, step.name(entry), outcome.replace("_", " "))
            self.result.handled(outcome, step.name(entry))
            self._successes[step.name(entry)] = outcome
            self.progress.done += 1
            self._breaker.reset()
        elif isinstance(outcome, HostBlocked):
            self.progress.count_failure()
            self.pass_over(outcome)
        elif isinstance(outcome, StopStage):
            self.stop(outcome)  # it is not the record's failure, which stays untried
        elif isinstance(outcome, Failure):
            step.record_failure(entry, outcome)
            self._count_failure(step, entry, outcome)
        else:
            raise outcome

    def _count_failure(self, step: Step[T], entry: T, failure: Failure) -> None:
        subject = step.name(entry)
        self.progress.count_failure()
        if isinstance(failure, Deferred):
            self.result.handled("deferred", subject)
            self.result.warn(f"{self.result.command}: {subject} must wait for a later run ({failure}).")
        else:
            self.result.handled("failed", subject)
            record = self._session.ledger.get(subject) if step.stage else None
            follows = what_follows(failure, step.stage, record, self._session.now())
            self.result.problem(subject, failure.code, _followed_by(failure, follows))
        if isinstance(failure, RecordFault):
            self._breaker.reset()
        elif not isinstance(failure, Deferred) or failure.overloaded:
            self.service_failures += 1
            if self._breaker.failed() and not (entry in step.repeats and self._skip_repeats(step)):
                detail = f"{IN_A_ROW} failures in a row, the last with {failure.code}. No attempt was spent."
                follows = _RETRIED if step.stage else _RETRIED_BY_THE_COMMAND
                self.stop(StopStage("service_down", f"{detail} {follows}"))

    def _skip_repeats(self, step: Step[T]) -> bool:
        """Drop the entries that failed last time too, and allow one more try. Return whether any is left.

        Otherwise ten rows that always fail would stop the stage in every run.
        """
        others = [entry for entry in self._waiting if entry not in step.repeats]
        self._waiting.clear()
        self._waiting += others
        self._breaker.room = 1
        return bool(others)
