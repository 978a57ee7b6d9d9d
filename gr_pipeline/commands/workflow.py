"""Daily, weekly and monthly, whole or as one job: the only place that knows the order of the stages."""

import time
from collections.abc import Callable

from gr_pipeline.domain.due import Job, Mode
from gr_pipeline.domain.errors import GRError, Interrupted, UsageError, WorkspaceError
from gr_pipeline.domain.lifecycle import CrawlState, Lifecycle, RunProgress
from gr_pipeline.domain.quantities import parse_duration
from gr_pipeline.domain.result import Result
from gr_pipeline.pipeline.archive import UploadToArchive
from gr_pipeline.pipeline.crawl.daily import DailyCrawl
from gr_pipeline.pipeline.crawl.monthly import MonthlyCrawl
from gr_pipeline.pipeline.download import DownloadPdfs
from gr_pipeline.pipeline.stage import RunOptions, StageCommand
from gr_pipeline.pipeline.wayback import CaptureOnWayback
from gr_pipeline.runtime.context import Context
from gr_pipeline.runtime.session import Session, open_session
from gr_pipeline.settings import HOW_TO_GET_CREDENTIALS
from gr_pipeline.storage.documents import read_document

RunStage = Callable[[StageCommand], Result]

_STAGES: dict[Mode, tuple[type[StageCommand], ...]] = {
    "daily": (DailyCrawl, DownloadPdfs, CaptureOnWayback, UploadToArchive),
    "weekly": (DownloadPdfs, CaptureOnWayback, UploadToArchive),
    "monthly": (MonthlyCrawl,),
}
_JOBS: dict[Job, tuple[str, ...]] = {
    "gr-site": ("crawl", "download"),
    "wayback": ("wayback",),
    "archive": ("archive",),
}
# The share of the time that is left which a stage may use, so that no backlog starves the stages after it.
_SHARES = {"crawl": 1 / 2, "download": 1 / 3, "wayback": 2 / 3}


class Workflow:
    def __init__(self, context: Context, mode: Mode, job: Job | None = None) -> None:
        if mode not in _STAGES or (job and job not in _JOBS):
            raise UsageError(f"The mode is one of {', '.join(_STAGES)}; the job, of {', '.join(_JOBS)}.")
        self.name = f"job-{job}" if job else mode
        self._context, self._mode, self._job = context, mode, job
        self._stages = [stage for stage in _STAGES[mode] if not job or stage.name in _JOBS[job]]

    def run(
        self, options: RunOptions | None = None, run_stage: RunStage = lambda stage: stage.run()
    ) -> Result:
        """`run_stage` lets Prefect make a task of each stage."""
        options = options or RunOptions()
        if skipped := self.skipped(options):
            return skipped
        seconds = parse_duration(options.time_budget)
        with open_session(
            self._context, self.name, dry_run=options.dry_run, workflow=self._mode, seconds=seconds
        ) as session:
            self._start(session)
            try:
                self._check_disk(session)
                self._run_stages(session, options, run_stage)
            except (GRError, Interrupted) as error:
                session.result.ended_by(error)
            except BaseException:
                session.state.run.end(
                    Lifecycle.ERROR, session.now(), "an unexpected error; see the run's log"
                )
                raise
            self._end(session)
            session.refresh_status()
        return session.result

    def skipped(self, options: RunOptions) -> Result | None:
        """The result, if there is no reason to start. Raises for what would stop the run at once."""
        context = self._context
        state = read_document(context.workspace.crawl_state, CrawlState)
        if (
            self._job
            and any(stage.needs_credentials for stage in self._stages)
            and not context.settings.ia_credentials
        ):
            raise UsageError(f"{self.name} needs archive.org keys. {HOW_TO_GET_CREDENTIALS}")
        done = state.monthly_completed_on
        if not self._stages:
            reason = f"Monthly only crawls, so {self.name} has nothing to do."
        elif self._mode == "monthly" and context.settings.front_list_only:
            reason = (
                "Monthly is skipped, since GR_FRONT_LIST_ONLY is set and it would page through departments."
            )
        elif (
            self._mode == "monthly"
            and options.if_due
            and done
            and done >= context.clock.today().replace(day=1)
        ):
            reason = f"This month's crawl was completed on {done}."
        else:
            return None
        return Result(command=self.name, notes=[reason], dry_run=options.dry_run)

    def _start(self, session: Session) -> None:
        state, settings = session.state, self._context.settings
        if (last := state.run).status.is_active:
            session.result.warn(
                f"The last run ({last.command}, {last.run_id}) was killed, or could not save its end. "
                "This one goes on from what it had saved."
            )
            for department in state.departments.values():
                for progress in (department.daily, department.monthly):
                    if progress.status.is_active:
                        progress.end(Lifecycle.ERROR, session.now(), "killed")
        state.run = RunProgress(
            command=self.name,
            run_id=session.result.run_id or "",
            status=Lifecycle.STARTING,
            started_at=session.now(),
        )
        state.front_list_only = settings.front_list_only
        self._context.tracker.run = state.run

    def _check_disk(self, session: Session) -> None:
        if (free := session.workspace.free_mb()) < self._context.settings.min_free_mb:
            raise WorkspaceError(f"Only {free:,} MB of disk are free. Free some, or lower GR_MIN_FREE_MB.")

    def _run_stages(self, session: Session, options: RunOptions, run_stage: RunStage) -> None:
        session.state.run.status = Lifecycle.RUNNING
        session.save()
        stop, has_credentials = self._context.stop, bool(self._context.settings.ia_credentials)
        stages = [stage for stage in self._stages if has_credentials or not stage.needs_credentials]
        if skipped := [stage.name for stage in self._stages if stage not in stages]:
            session.result.warn(
                f"Skipped for lack of archive.org keys: {' and '.join(skipped)}. {HOW_TO_GET_CREDENTIALS}"
            )
        end = stop.deadline or 0.0
        for stage in stages:
            stop.check_signal()
            now = time.monotonic()
            stop.deadline = end if stage is stages[-1] else now + (end - now) * _SHARES[stage.name]
            session.result.absorb(run_stage(stage(session, self._mode, options)))
        stop.check_signal()

    def _end(self, session: Session) -> None:
        outcome = session.result
        left = any(amount for name, amount in session.result.counters.items() if name.endswith("_left"))
        if outcome.status in ("failed", "partial"):
            # The file is public, and a message about the workspace names this machine's folders.
            last = str(outcome.errors[-1]).replace(f"{session.workspace.root}/", "") if outcome.errors else ""
            status, error = Lifecycle.ERROR, last
        elif outcome.status == "cancelled":
            status, error = Lifecycle.CANCELLED, "stopped by a signal"
        elif left and self._context.stop.out_of_time:
            status, error = Lifecycle.CANCELLED, "the time budget ended"
        else:
            status, error = Lifecycle.COMPLETED, ""
        session.state.run.end(status, session.now(), error)
