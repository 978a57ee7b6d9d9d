"""The loop that every stage runs: start work, classify its outcome, stop when told, and save."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Container, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, TypeVar

from gr_pipeline.domain.breaker import IN_A_ROW, Breaker
from gr_pipeline.domain.errors import Deferred, Failure, Interrupted, RecordFault, ServiceFailure, StopStage
from gr_pipeline.domain.lifecycle import Lifecycle, Progress
from gr_pipeline.domain.result import Result
from gr_pipeline.runtime.session import Session
from gr_pipeline.services.stop_signal import HEARTBEAT, Work

log = logging.getLogger(__name__)
T = TypeVar("T")

MANY = 5  # with fewer tries than this, failures say nothing about the service


@dataclass(frozen=True)
class Step(Generic[T]):
    """A queue of work within a stage, and the function that does one entry of it."""

    queue: Sequence[T]
    attempt: Callable[[T], str]  # does one entry and records it; returns the name of the counter to add to
    record_failure: Callable[[T, Failure], object] = lambda _entry, _failure: None
    name: Callable[[T], str] = str
    at_once: int = 1
    most: int | None = None  # entries in one run
    # Tests the service after a series of `RecordFault`s. If it raises, they count as service failures.
    probe: Callable[[], None] | None = None
    probe_from: int = 1  # the shortest such series that is probed
    repeats: Container[T] = ()  # entries whose last try met a service failure
    recent: Container[T] = ()  # entries that are recent GRs; if most of them fail, the service is blamed
    neutral_outcome: str = ""  # a success that did not use the service, and so does not end a series


@dataclass
class _RecentOutcomes:
    tried: int = 0
    failed: int = 0
    own_faults: list[tuple[Any, RecordFault]] = field(default_factory=list)  # not yet recorded


class StageLoop:
    """Works through a stage's steps. Work runs in threads, so that this one can save on a signal."""

    def __init__(
        self,
        session: Session,
        name: str,
        *,
        limit: int | None = None,
        is_held: Callable[[], bool] = lambda: False,
        quiet: bool = False,
    ) -> None:
        """With `quiet`, the log gets no line for a piece of work that succeeds."""
        self.result, self._quiet = Result(command=name, dry_run=session.dry_run), quiet
        self.result.start_counting("due", "failed", "left")
        self.progress = Progress(status=Lifecycle.RUNNING, total=0, started_at=session.now())
        self.stopped = False
        self.until = math.inf  # on the monotonic clock; no work is started after it
        self.service_failures = 0
        self._session, self._stop, self._is_held = session, session.context.stop, is_held
        self._allowed = limit
        self._give_up_at: float | None = None
        self._recent = _RecentOutcomes()
        self._waiting: deque[Any] = deque()
        self._successes: dict[str, str] = {}  # the counter that each subject raised
        self._breaker = Breaker()
        self._probe_failure = ""  # once set, later `RecordFault`s count as service failures too
        session.context.tracker.show(name, self.progress)

    @property
    def is_open(self) -> bool:
        """Whether more work may start."""
        return not (self.stopped or self._stop.is_set) and time.monotonic() < self.until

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
        return self._stop.wait_for(request, self._tick)

    def stop(self, failure: Failure) -> None:
        """End the stage early. The stages after it still run."""
        if not self.stopped:
            self.stopped, self.progress.error = True, str(failure)
            self.result.problem("", failure.code, f"Stopped early. {failure}", makes="partial")

    def take_back(self, subject: str, failure: Failure) -> None:
        """Work that was counted as a success has turned out to be a failure."""
        if outcome := self._successes.pop(subject, None):
            self.result.count(outcome, -1)
            self.result.count("failed")
            self.result.problem(subject, failure.code, str(failure))
            self.progress.done -= 1
            self.progress.count_failure()

    def finish(self, *, cheaply: bool = False) -> Result:
        """End the stage, save, and return its result. `cheaply` is passed to `Session.save`."""
        result, left = self.result, self.result.counters["left"]
        if self._stop.cancelled:
            result.worsen("cancelled")
        elif left and not (self.stopped or self._session.dry_run):
            cause = "The time budget has ended" if not self.is_open else "A limit was reached"
            result.note(f"{cause}: {result.command} leaves {left:,} for a later run.")
        cut = self._stop.is_set and left
        status = Lifecycle.ERROR if self.stopped else Lifecycle.CANCELLED if cut else Lifecycle.COMPLETED
        self.progress.end(status, self._session.now(), self.progress.error)
        self._session.save(cheaply=cheaply)
        counted = ", ".join(f"{amount:,} {name}" for name, amount in result.counters.items() if amount)
        log.info("%s: %s", result.command, counted or "ended")
        return result

    def _drive(self, step: Step[T], waiting: deque[T]) -> None:
        running: dict[Work[str], T] = {}
        suspects: list[tuple[T, RecordFault]] = []  # a series that waits for the probe
        self._give_up_at, self._recent, self._waiting = None, _RecentOutcomes(), waiting
        try:
            while (running or (waiting and self.is_open)) and not self._has_given_up():
                # Never start more than could fail before the breaker trips.
                while waiting and self.is_open and len(running) < min(step.at_once, self._breaker.room):
                    entry = waiting.popleft()
                    running[Work(partial(step.attempt, entry))] = entry
                self._tick()
                wait(running, HEARTBEAT, FIRST_COMPLETED)
                for work in [work for work in running if work.done()]:
                    entry, outcome = running.pop(work), work.exception() or work.result()
                    if isinstance(outcome, Interrupted):
                        waiting.clear()
                    elif step.probe and isinstance(outcome, RecordFault):
                        suspects.append((entry, outcome))
                        if len(suspects) == IN_A_ROW:
                            self._count_suspects(step, suspects)
                    else:
                        if isinstance(outcome, str) and outcome != step.neutral_outcome:
                            self._count_suspects(step, suspects, service_works=True)
                        self._count(step, entry, outcome)
            self._count_suspects(step, suspects)
            self._judge_recent(step)
        finally:
            for work in running:
                work.is_abandoned = True

    def _has_given_up(self) -> bool:
        """Whether the run must stop, and has waited long enough for the work under way."""
        if not self._stop.is_set:
            return False
        if self._give_up_at is None:
            self._session.save()
        grace = self._stop.grace
        self._give_up_at = min(self._give_up_at or math.inf, time.monotonic() + grace)
        return time.monotonic() > self._give_up_at

    def _count_suspects(
        self, step: Step[T], suspects: list[tuple[T, RecordFault]], *, service_works: bool = False
    ) -> None:
        """Record a series of faults, as the service's if the probe fails and otherwise as the records'."""
        settled, suspects[:] = suspects[:], []
        if step.probe and len(settled) >= step.probe_from and not service_works:
            try:
                self.call(step.probe)
            except Interrupted:
                return  # nobody knows whose fault it was, so they stay untried
            except Failure as failure:
                self._probe_failure = failure.detail or failure.code
        for entry, fault in settled:
            cause = self._probe_failure
            self._count(step, entry, ServiceFailure(fault.code, cause) if cause else fault)

    def _judge_recent(self, step: Step[T]) -> None:
        """Recent GRs are on the portal, so when most of them fail, the cause is not theirs."""
        recent, step = self._recent, replace(step, recent=())
        most_failed = recent.tried >= MANY and 2 * recent.failed > recent.tried
        if most_failed and not self.stopped:
            message = f"{recent.failed} of {recent.tried} recent GRs failed. No attempt was spent."
            self.result.problem("", "recent_failed", message, makes="partial")
        for entry, fault in recent.own_faults:
            self._count(step, entry, ServiceFailure(fault.code, fault.detail) if most_failed else fault)

    def _tick(self) -> None:
        self._session.context.tracker.set_rate_limited(self._is_held())
        self._session.save_when_due()

    def _count(self, step: Step[T], entry: T, outcome: str | BaseException) -> None:
        if entry in step.recent and isinstance(outcome, str | RecordFault | ServiceFailure):
            self._recent.tried += 1
            self._recent.failed += not isinstance(outcome, str)
            if isinstance(outcome, RecordFault):
                self._recent.own_faults.append((entry, outcome))
                return
        if isinstance(outcome, str):
            level = logging.DEBUG if self._quiet else logging.INFO
            log.log(level, "%s: %s: %s", self.result.command, step.name(entry), outcome.replace("_", " "))
            self.result.count(outcome)
            self._successes[step.name(entry)] = outcome
            self.progress.done += 1
            self._breaker.reset()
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
            self.result.count("deferred")
            self.result.warn(f"{self.result.command}: {subject} must wait for a later run ({failure}).")
        else:
            self.result.count("failed")
            self.result.problem(subject, failure.code, str(failure))
        if isinstance(failure, RecordFault):
            self._breaker.reset()
        elif not isinstance(failure, Deferred) or failure.overloaded:
            self.service_failures += 1
            if self._breaker.failed() and not (entry in step.repeats and self._skip_repeats(step)):
                detail = f"{IN_A_ROW} failures in a row, the last with {failure.code}. No attempt was spent."
                self.stop(StopStage("service_down", detail))

    def _skip_repeats(self, step: Step[T]) -> bool:
        """Drop the entries that failed last time too, and allow one more try. Return whether any is left.

        Otherwise ten rows that always fail would stop the stage in every run.
        """
        others = [entry for entry in self._waiting if entry not in step.repeats]
        self._waiting.clear()
        self._waiting += others
        self._breaker.room = 1
        return bool(others)
