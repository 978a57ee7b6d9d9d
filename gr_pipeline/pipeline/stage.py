"""What the stages share: the run's options, choosing rows, and noting whether a stage is healthy."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import ClassVar

from gr_pipeline.domain import transitions
from gr_pipeline.domain.due import Due, Mode, urgency
from gr_pipeline.domain.errors import Failure, UsageError
from gr_pipeline.domain.quantities import parse_duration
from gr_pipeline.domain.record import GRInfo, Stage
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.selection import Selection
from gr_pipeline.runtime.session import Session
from gr_pipeline.runtime.stage_loop import StageLoop


@dataclass(frozen=True)
class RunOptions:
    """The command line's options for a workflow or a job."""

    departments: tuple[str, ...] = ()
    limit: int | None = None  # records for each stage; for monthly, new records
    time_budget: str = "5h"
    dry_run: bool = False
    catch_up: bool = True
    include_inherited: bool = False
    restart: bool = False
    if_due: bool = False

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 0:
            raise UsageError(f"--limit is {self.limit}. Give a number of records, 0 or more.")
        parse_duration(self.time_budget)
        Selection(self.departments)

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.departments)


class StageCommand(ABC):
    name: ClassVar[str]
    needs_credentials: ClassVar[bool] = False

    def __init__(self, session: Session, mode: Mode, options: RunOptions) -> None:
        self._session, self._mode, self._options = session, mode, options
        self._context, self._ledger = session.context, session.ledger
        self._due = Due(mode, session.now(), options.include_inherited)

    def run(self) -> Result:
        self._loop = StageLoop(self._session, self.name, limit=self._limit(), is_held=self._is_held)
        try:
            self._work()
        finally:
            self._note_health()
        return self._loop.finish()

    @abstractmethod
    def _work(self) -> None: ...

    @abstractmethod
    def _is_held(self) -> bool:
        """Whether the service has asked us to wait."""

    def _limit(self) -> int | None:
        return self._options.limit

    def _queues(self, stage: Stage, *tests: Callable[[GRInfo], bool]) -> list[list[str]]:
        """For each test, the keys of the chosen rows that pass it, in the order of their turn."""
        queues: list[list[tuple[float, date, str]]] = [[] for _ in tests]
        for record in filter(self._options.selection.takes, self._ledger.shortlist(self._mode)):
            self._context.stop.check_signal()
            for queue, is_due in zip(queues, tests, strict=True):
                if is_due(record):
                    queue.append((*urgency(record, stage), record.unique_code))
        return [[key for *_, key in sorted(queue, reverse=True)] for queue in queues]

    def _failed(self, stage: Stage) -> Callable[[str, Failure], GRInfo]:
        return lambda key, failure: self._session.change(
            key, lambda record, at: transitions.failed(record, stage, failure, at)
        )

    def _note_health(self) -> None:
        loop, state = self._loop, self._session.state
        state.run.done += loop.progress.done
        state.run.failed += loop.progress.failed
        nothing_is_unfinished = self._mode == "weekly" and not loop.result.counters["due"]
        if loop.result.status == "partial" or (loop.service_failures and not loop.progress.done):
            state.failing_since.setdefault(self.name, self._session.now())
        elif loop.progress.done or nothing_is_unfinished:
            state.failing_since.pop(self.name, None)
