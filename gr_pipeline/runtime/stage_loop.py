"""The loop that every stage runs: start work, classify its outcome, stop when told, and save."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from gr_pipeline.domain.errors import Deferred, Failure, Interrupted, RecordFault, ServiceFailure, StopStage
from gr_pipeline.domain.lifecycle import Lifecycle, Progress
from gr_pipeline.domain.result import Result
from gr_pipeline.runtime.session import Session

log = logging.getLogger(__name__)
T = TypeVar("T")
R = TypeVar("R")

IN_A_ROW = 10
_HEARTBEAT = 0.05
# How long work that cannot be interrupted, such as an upload, may take to finish.
_GRACE_AFTER_SIGNAL, _GRACE_AFTER_BUDGET = 0.5, 60.0


@dataclass(frozen=True)
class Step(Generic[T]):
    """One kind of work within a stage."""

    items: Sequence[T]
    attempt: Callable[[T], str]  # does the work and records it; returns the counter to raise
    record_failure: Callable[[T, Failure], object] = lambda _item, _failure: None
    name: Callable[[T], str] = str
    at_once: int = 1
    most: int | None = None  # in one run
    # Asked after ten own faults in a row. If it fails, they were the service's, for the reason that it gives.
    probe: Callable[[], None] | None = None
    neutral_outcome: str = ""  # an outcome that proves nothing of the service, and so does not end such a row


class StageLoop:
    """Work runs in threads, so that this one can save at once when a signal comes."""

    def __init__(
        self,
        session: Session,
        name: str,
        *,
        limit: int | None = None,
        is_held: Callable[[], bool] = lambda: False,
    ) -> None:
        self.result = Result(command=name, dry_run=session.dry_run)
        self.result.start_counting("due", "failed", "left")
        self.progress = Progress(status=Lifecycle.RUNNING, total=0, started_at=session.now())
        self.stopped = False
        self.service_failures = 0
        self._session, self._stop, self._is_held = session, session.context.stop, is_held
        self._allowed = limit
        self._streak = 0  # of service failures
        self._blame = ""  # why a probe failed; it holds for the work that was still under way too
        session.context.tracker.show(name, self.progress)

    @property
    def is_open(self) -> bool:
        return not (self.stopped or self._stop.is_set)

    def work_through(self, step: Step[T], *, reads_only: bool = False) -> bool:
        """Return whether every item was tried. A dry run only counts them, unless `reads_only`."""
        items = step.items[: step.most][: self._allowed]
        if self._allowed is not None:
            self._allowed -= len(items)
        self.result.count("due", len(step.items))
        self.progress.total = (self.progress.total or 0) + len(items)
        before = self.progress.handled
        if reads_only or not self._session.dry_run:
            self._drive(step, deque(items))
        left = len(step.items) - (self.progress.handled - before)
        self.result.count("left", left)
        return not left

    def call(self, request: Callable[[], T]) -> T:
        """Make a request outside any step. A signal need not wait for its reply."""
        replies: queue.SimpleQueue[tuple[None, T | BaseException]] = queue.SimpleQueue()
        _start(lambda _: request(), None, replies)
        while True:
            self._stop.check_signal()
            self._tick()
            with suppress(queue.Empty):
                _, reply = replies.get(timeout=_HEARTBEAT)
                break
        if isinstance(reply, BaseException):
            raise reply
        return reply

    def stop(self, failure: Failure) -> None:
        """End the stage early. The stages after it still run."""
        if not self.stopped:
            self.stopped, self.progress.error = True, str(failure)
            self.result.problem("", failure.code, f"Stopped early. {failure}", makes="partial")

    def finish(self) -> Result:
        result, left = self.result, self.result.counters["left"]
        if self._stop.cancelled:
            result.worsen("cancelled")
        elif left and not (self.stopped or self._session.dry_run):
            cause = "The time budget has ended" if self._stop.out_of_time else "A limit was reached"
            result.note(f"{cause}: {result.command} leaves {left:,} for a later run.")
        cut = self._stop.is_set and left
        status = Lifecycle.ERROR if self.stopped else Lifecycle.CANCELLED if cut else Lifecycle.COMPLETED
        self.progress.end(status, self._session.now(), self.progress.error)
        self._session.save()
        counted = ", ".join(f"{amount:,} {name}" for name, amount in result.counters.items())
        log.info("%s: %s", result.command, counted)
        return result

    def _drive(self, step: Step[T], waiting: deque[T]) -> None:
        outcomes: queue.SimpleQueue[tuple[T, str | BaseException]] = queue.SimpleQueue()
        suspects: list[tuple[T, RecordFault]] = []  # own faults in a row, not yet believed
        running, give_up_at = 0, None
        while running or (waiting and self.is_open):
            # Never start more than could fail before the tenth failure.
            while waiting and self.is_open and running < min(step.at_once, IN_A_ROW - self._streak):
                _start(step.attempt, waiting.popleft(), outcomes)
                running += 1
            if self._stop.is_set:
                if give_up_at is None:
                    self._session.save()
                    give_up_at = time.monotonic() + _GRACE_AFTER_BUDGET
                if self._stop.cancelled:
                    give_up_at = min(give_up_at, time.monotonic() + _GRACE_AFTER_SIGNAL)
                if time.monotonic() > give_up_at:
                    break
            self._tick()
            try:
                item, outcome = outcomes.get(timeout=_HEARTBEAT)
            except queue.Empty:
                continue
            running -= 1
            if isinstance(outcome, Interrupted):
                waiting.clear()
            elif step.probe and isinstance(outcome, RecordFault):
                suspects.append((item, outcome))
                if len(suspects) == IN_A_ROW:
                    self._settle(step, suspects)
            else:
                if outcome != step.neutral_outcome:
                    self._settle(step, suspects)
                self._count(step, item, outcome)
        self._settle(step, suspects)

    def _settle(self, step: Step[T], suspects: list[tuple[T, RecordFault]]) -> None:
        settled, suspects[:] = suspects[:], []
        if step.probe and len(settled) == IN_A_ROW:
            try:
                self.call(step.probe)
            except Interrupted:
                return  # nobody knows whose fault it was, so they stay untried
            except Failure as failure:
                self._blame = failure.detail or failure.code
        for item, fault in settled:
            self._count(step, item, ServiceFailure(fault.code, self._blame) if self._blame else fault)

    def _tick(self) -> None:
        self._session.context.tracker.set_rate_limited(self._is_held())
        self._session.save_when_due()

    def _count(self, step: Step[T], item: T, outcome: str | BaseException) -> None:
        if isinstance(outcome, str):
            log.info("%s: %s: %s", self.result.command, step.name(item), outcome.replace("_", " "))
            self.result.count(outcome)
            self.progress.done += 1
            self._streak = 0
        elif isinstance(outcome, StopStage):
            self.stop(outcome)  # it is not the record's failure, which stays untried
        elif isinstance(outcome, Failure):
            step.record_failure(item, outcome)
            self._count_failure(step.name(item), outcome)
        else:
            raise outcome

    def _count_failure(self, subject: str, failure: Failure) -> None:
        self.progress.count_failure()
        if isinstance(failure, Deferred):
            self.result.count("deferred")
            self.result.warn(f"{self.result.command}: {subject} must wait for a later run ({failure}).")
        else:
            self.result.count("failed")
            self.result.problem(subject, failure.code, str(failure))
        if isinstance(failure, RecordFault):
            self._streak = 0
        elif not isinstance(failure, Deferred) or failure.overloaded:
            self._streak += 1
            self.service_failures += 1
            if self._streak >= IN_A_ROW:
                detail = f"{IN_A_ROW} failures in a row, the last with {failure.code}. No attempt was spent."
                self.stop(StopStage("service_down", detail))


def _start(
    attempt: Callable[[T], R], item: T, outcomes: queue.SimpleQueue[tuple[T, R | BaseException]]
) -> None:
    def work() -> None:
        try:
            outcomes.put((item, attempt(item)))
        except BaseException as error:
            outcomes.put((item, error))

    # A daemon, unlike a pool's worker, cannot hold up the exit while it waits for a reply.
    threading.Thread(target=work, daemon=True).start()
