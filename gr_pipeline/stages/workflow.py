"""Daily, weekly, monthly and backfill, whole or as one job, without Prefect."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import get_args

from gr_pipeline.context import Context
from gr_pipeline.errors import GRError, Interrupted, UsageError, WorkspaceError
from gr_pipeline.files import read_document
from gr_pipeline.holders.registry import BACKFILL_COPY_STAGES, COPY_STAGES
from gr_pipeline.holders.stage import StageCommand
from gr_pipeline.ledger.config import HOW_TO_PUBLISH
from gr_pipeline.ledger.crawl_state import CrawlState, Lifecycle, RunProgress
from gr_pipeline.ledger.due import Job, Mode
from gr_pipeline.ledger.selection import RunOptions
from gr_pipeline.publish.steps import PUBLISH_STEPS, Heartbeat, PublishStep
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.stages.backfill import FillDataset, VerifyCopies
from gr_pipeline.stages.crawl.stage import DailyCrawl, MonthlyCrawl
from gr_pipeline.stages.download import DownloadPdfs
from gr_pipeline.stages.extract import ExtractFacts

STAGES_OF: dict[Mode, tuple[type[StageCommand], ...]] = {
    "daily": (DailyCrawl, DownloadPdfs, *COPY_STAGES, ExtractFacts),
    "weekly": (DownloadPdfs, *COPY_STAGES, ExtractFacts),
    "monthly": (MonthlyCrawl,),
    "backfill": (FillDataset, *BACKFILL_COPY_STAGES, VerifyCopies),  # side by side
}
_JOBS = get_args(Job)


class Workflow:
    """The stages of `mode`, in order. A `job` is those of them that use one service."""

    def __init__(self, context: Context, mode: Mode, job: Job | None = None) -> None:
        if mode not in STAGES_OF or (job and job not in _JOBS):
            raise UsageError(f"The mode is one of {', '.join(STAGES_OF)}; the job, of {', '.join(_JOBS)}.")
        if job and mode == "backfill":
            raise UsageError("Backfill has no jobs, since its stages run side by side. Run it whole.")
        self.name = f"job-{job}" if job else mode
        self.context, self.mode, self.job = context, mode, job
        self._offered = [stage for stage in STAGES_OF[mode] if not job or stage.job == job]
        self._stages = [stage for stage in self._offered if stage.is_wanted(context)]
        self._lacking = [stage for stage in self._stages if not stage.can_run(context)]

    def run(
        self,
        options: RunOptions | None = None,
        run_stage: Callable[[StageCommand], Result] = lambda it: it.run(),
    ) -> Result:
        """`run_stage` is called with each stage, and runs it."""

        def run_one(stage: type[StageCommand], session: Session) -> None:
            run_stage(stage(session))

        with self.session(options or RunOptions()) as session:
            stages = [stage for stage in self._stages if stage.name in session.stages]
            if self.mode == "backfill":
                session.side_by_side(*(partial(run_one, stage) for stage in stages))
            else:
                for stage in stages:
                    run_one(stage, session)
        return session.result

    @contextmanager
    def session(
        self,
        options: RunOptions,
        run_id: str | None = None,
        publishing: Sequence[PublishStep] = PUBLISH_STEPS,
    ) -> Iterator[Session]:
        """A whole run. The block runs the stages, under the lock; publishing and the heartbeat follow."""
        outcome = Result(command=self.name, status="failed", dry_run=options.dry_run)  # if it raises
        with self.context.stop.during_run():  # so that a signal during the stages holds for the rest
            try:
                with self._locked(options, run_id) as session:
                    yield session
                if session.options.publish and not self.context.stop.cancelled:
                    for step in publishing:
                        step(session)
                outcome = session.result
            finally:
                if self.name == "daily":
                    Heartbeat(self.context).after(outcome)

    @contextmanager
    def _locked(self, options: RunOptions, run_id: str | None) -> Iterator[Session]:
        """Open the workspace for the stages, and record how the run began and ended."""
        options = options.read_by(self.context.conventions)
        skipped = self.skipped(options)
        if skipped:
            yield Session(self.context, skipped, self.mode)  # no stages, and nothing to publish
            return
        stages = [stage.name for stage in self._stages if stage not in self._lacking]
        free_mb = self.context.workspace.free_mb()
        has_room = free_mb >= self.context.settings.min_free_mb
        with open_session(
            self.context,
            self.name,
            dry_run=options.dry_run,
            time_budget=options.time_budget,
            options=options,
            mode=self.mode,
            stages=stages if has_room else (),
            run_id=run_id,
        ) as session:
            self._start(session)
            if not has_room:
                message = f"Only {free_mb:,} MB of disk are free. Free some, or lower GR_MIN_FREE_MB."
                session.result.ended_by(WorkspaceError(message))
            try:
                yield session
                self.context.stop.check_signal()
            except (GRError, Interrupted) as error:
                session.result.ended_by(error)
            except BaseException:
                session.state.run.end(
                    Lifecycle.ERROR, session.now(), "an unexpected error; see the run's log"
                )
                raise
            self._end(session)
            session.refresh_status()

    def skipped(self, options: RunOptions) -> Result | None:
        """The result, if there is no reason to start. Raises for what would stop the run at once."""
        context, is_monthly = self.context, self.mode == "monthly"
        state = read_document(context.workspace.crawl_state, CrawlState)
        state.discard_future_dates(context.now(), context.conventions)  # the run reports them
        done = state.monthly_completed_on
        if self.job and self._lacking:
            raise UsageError(f"{self.name} needs {self._lacking[0].needs}. {self._lacking[0].remedy}")
        if self._offered and not self._stages:
            reason = f"{self.name} has nothing to do. {HOW_TO_PUBLISH}"
        elif not self._stages:
            reason = f"Monthly only crawls, so {self.name} has nothing to do."
        elif is_monthly and context.settings.front_list_only:
            reason = (
                "Monthly is skipped, since GR_FRONT_LIST_ONLY is set and it would page through departments."
            )
        elif is_monthly and options.if_due and done and done >= context.today().replace(day=1):
            reason = f"This month's crawl was completed on {done}."
        else:
            return None
        return Result(command=self.name, notes=[reason], dry_run=options.dry_run)

    def _start(self, session: Session) -> None:
        state, result, settings, now = session.state, session.result, self.context.settings, session.now()
        last = state.run
        if last.status.is_active:
            result.warn(
                f"The last run ({last.command}, {last.run_id}) was killed, or could not save its end. "
                "This one goes on from what it had saved."
            )
            for department in state.departments.values():
                for progress in (department.daily, department.monthly):
                    if progress.status.is_active:
                        progress.end(Lifecycle.ERROR, now, "killed")
        state.run = RunProgress(
            command=self.name, run_id=result.run_id or "", status=Lifecycle.RUNNING, started_at=now
        )
        state.front_list_only, self.context.tracker.run = settings.front_list_only, state.run
        try:
            session.save()
        except WorkspaceError as error:
            result.ended_by(error)
        for (needs, remedy), stages in groupby(self._lacking, key=lambda stage: (stage.needs, stage.remedy)):
            names = " and ".join(stage.name for stage in stages)
            result.warn(f"Skipped for lack of {needs}: {names}. {remedy}")

    def _end(self, session: Session) -> None:
        outcome = session.result
        left = any(outcome.counters.get(f"{stage}_left") for stage in session.stages if stage != "extract")
        if outcome.status in ("failed", "partial"):
            status, error = Lifecycle.ERROR, ""
            if outcome.errors:  # the file is public, and a message may name this machine's folders
                error = str(outcome.errors[-1]).replace(f"{session.workspace.root}/", "")
        elif outcome.status == "cancelled":
            status, error = Lifecycle.CANCELLED, "stopped by a signal"
        elif left and self.context.stop.out_of_time:
            status, error = Lifecycle.CANCELLED, "the time budget ended"
        else:
            status, error = Lifecycle.COMPLETED, ""
        session.state.run.end(status, session.now(), error)
