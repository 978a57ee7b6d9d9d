"""One Prefect task for each stage, and for each step of publishing."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from typing import Any, get_args
from weakref import WeakKeyDictionary

from prefect import State, Task
from prefect.cache_policies import NO_CACHE

from gr_pipeline.errors import UsageError
from gr_pipeline.holders.archive_org.stage import CompleteItems, UploadToArchive
from gr_pipeline.holders.stage import StageCommand
from gr_pipeline.holders.wayback.stage import CaptureOnWayback
from gr_pipeline.ledger.due import Mode
from gr_pipeline.publish import steps
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session
from gr_pipeline.stages.backfill import FillDataset, VerifyCopies
from gr_pipeline.stages.crawl.stage import DailyCrawl, MonthlyCrawl
from gr_pipeline.stages.download import DownloadPdfs
from gr_pipeline.stages.extract import ExtractFacts
from gr_pipeline.stages.workflow import STAGES_OF
from tasks.reporting import forwarding_logs, showing_progress, state_of, state_of_error

_STARTED: WeakKeyDictionary[Session, list[str]] = WeakKeyDictionary()


def tasks_started(session: Session) -> int:
    """A headless run waits until Prefect has recorded them all."""
    return len(_STARTED.get(session, ()))


class StageTask(Task[[Session], Any]):
    """Shows its stage's log, progress and status, and returns its result.

    If Prefect fails, or the stage is partial, later stages still run.
    """

    def __init__(self, name: str, modes: Sequence[Mode], work: Callable[[Session], Result]) -> None:
        self._work, self.modes = work, modes
        self._outcomes: WeakKeyDictionary[Session, Result | BaseException] = WeakKeyDictionary()

        @wraps(work)
        def reported(session: Session) -> State[Any]:
            with forwarding_logs(), showing_progress(session.context.tracker, name):
                try:
                    result = self._outcomes[session] = work(session)
                except BaseException as error:
                    self._outcomes[session] = error
                    return state_of_error(error)
            return state_of(result)

        super().__init__(reported, name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)

    def __call__(self, session: Session, *, return_state: bool = False) -> Any:  # type: ignore[override]
        if session.mode not in self.modes:
            raise UsageError(
                f"The task {self._work.__name__} has no place in a {session.mode} run. "
                f"Give flow_session the mode {' or '.join(self.modes)}."
            )
        _STARTED.setdefault(session, []).append(self.name)
        state = None
        with suppress(Exception):  # Prefect's own errors; the run warns later that this task was not recorded
            state = super().__call__(session, return_state=True)
        # There is no outcome if Prefect failed before it started the work.
        outcome = self._outcomes.pop(session, None) or self._work(session)
        if isinstance(outcome, BaseException):
            raise outcome
        if return_state:
            return state or state_of(outcome)
        return outcome


def stage_task(stage: type[StageCommand], name: str = "") -> StageTask:
    """The task that runs a stage, in the modes that have it. `name` is what programs import it as."""

    def work(session: Session) -> Result:
        return stage(session).run()

    work.__name__ = work.__qualname__ = name or stage.name
    work.__doc__ = stage.__doc__
    modes = [mode for mode, stages in STAGES_OF.items() if stage in stages]
    return StageTask(stage.name, modes, work)


# These names are public.
crawl = stage_task(DailyCrawl)
crawl_everything = stage_task(MonthlyCrawl, "crawl_everything")
download = stage_task(DownloadPdfs)
wayback = stage_task(CaptureOnWayback)
archive = stage_task(UploadToArchive)
extract = stage_task(ExtractFacts)
fetch = stage_task(FillDataset)
complete_items = stage_task(CompleteItems, "complete_items")
verify = stage_task(VerifyCopies)


def tasks_of(session: Session) -> list[StageTask]:
    """The tasks of the session's stages, in their order."""
    stages = STAGES_OF[session.mode or "weekly"]
    return [stage_task(stage) for stage in stages if stage.name in session.stages]


# For `publish=True`. `flow_session` calls them once the stages have released the lock.
PUBLISH_TASKS = tuple(StageTask(step.__name__, get_args(Mode), step) for step in steps.PUBLISH_STEPS)
