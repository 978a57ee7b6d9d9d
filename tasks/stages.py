"""One task for each stage."""

from typing import Any

from prefect import State, Task, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Cancelled, Failed

from gr_pipeline.domain.errors import Interrupted
from gr_pipeline.domain.redaction import redact
from gr_pipeline.domain.result import Result
from gr_pipeline.pipeline.stage import StageCommand
from gr_pipeline.runtime.progress import ProgressTracker
from tasks.reporting import forwarding_logs, showing_progress
from tasks.states import state_of


class StageCall:
    """Carries a stage into its task, and its outcome back. Prefect does not look inside a plain class."""

    def __init__(self, stage: StageCommand, tracker: ProgressTracker) -> None:
        self.stage, self.tracker = stage, tracker
        self._outcome: Result | BaseException | None = None

    def attempt(self) -> State[Any]:
        """Prefect would store an exception with whatever it holds, so none may reach it."""
        try:
            self._outcome = self.stage.run()
        except BaseException as error:
            self._outcome = error
            if isinstance(error, Interrupted | KeyboardInterrupt):
                return Cancelled(message="Stopped before its end.")
            return Failed(message=redact(f"{type(error).__name__}: {error}"))
        return state_of(self._outcome)

    def progress(self) -> tuple[float, str] | None:
        if isinstance(self._outcome, Result):
            due, left = (self._outcome.counters.get(name, 0) for name in ("due", "left"))
            return 100 * (
                due - left
            ) / due if due else 100, f"{self.stage.name}: {due - left:,} of {due:,} tried"
        if not (active := self.tracker.active()):
            return None
        stage = active[0].progress
        return min(100, 100 * stage.handled / stage.total) if stage.total else 0, "; ".join(map(str, active))

    def outcome(self) -> Result:
        """Return or raise what the stage did. If Prefect never got to it, it runs now."""
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome or self.stage.run()


def _task(name: str, description: str) -> Task[[StageCall], State[Any]]:
    @task(name=name, task_run_name=name, description=description, cache_policy=NO_CACHE, persist_result=False)
    def run_stage(call: StageCall) -> State[Any]:
        with forwarding_logs(), showing_progress(call.progress):
            return call.attempt()

    return run_stage


crawl = _task("crawl", "Find GRs on the portal.")
download = _task("download", "Download their PDFs.")
wayback = _task("wayback", "Have the Wayback Machine capture them.")
archive = _task("archive", "Upload them to archive.org.")
TASKS = {stage.name: stage for stage in (crawl, download, wayback, archive)}
