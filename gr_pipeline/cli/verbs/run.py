"""The workflows and their jobs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from gr_pipeline.cli.app import (
    COMMON,
    RUN,
    Common,
    Departments,
    DryRun,
    NoPrefect,
    States,
    TimeBudget,
    any_case,
    app,
)
from gr_pipeline.cli.verbs.pdfs import MaxBytes
from gr_pipeline.ledger.due import Job, Mode
from gr_pipeline.ledger.record import STAGES, Stage
from gr_pipeline.result import Result

NoCatchUp = Annotated[bool, Parameter(help="Stop at the first known GR, even if Total Records grew by more.")]
IncludeInherited = Annotated[
    bool, Parameter(help="Also give inherited rows whose download failed a metadata-only item.")
]
Restart = Annotated[bool, Parameter(help="Begin the monthly crawl again instead of resuming it.")]
IfDue = Annotated[bool, Parameter(help="Do nothing if this month's crawl is complete.")]
OfMode = Annotated[
    Literal["daily", "weekly", "monthly"],
    Parameter(converter=any_case, help="The workflow that this job is a part of."),
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Running(Common):
    """The options that every workflow and job takes."""

    departments: Departments = ()
    limit: Annotated[int | None, Parameter(help="At most this many records in each stage.")] = None
    time_budget: TimeBudget = "5h"
    publish: Annotated[bool, Parameter(help="Then export, commit and push, and sync.")] = False
    no_prefect: NoPrefect = False
    dry_run: DryRun = False

    def start(self, mode: Mode, job: Job | None = None, **switches: Any) -> Result:
        from gr_pipeline.cli.launch import launch
        from gr_pipeline.run.options import RunOptions
        from gr_pipeline.stages.workflow import Workflow

        context = self.context()
        switches["rules"] = context.conventions
        options = RunOptions(
            self.departments, self.limit, self.time_budget, self.dry_run, publish=self.publish, **switches
        )
        return launch(Workflow(context, mode, job), options, prefect=not self.no_prefect)


RUNNING = Running()


@app.command(group=RUN, sort_key=0)
def daily(*, no_catch_up: NoCatchUp = False, running: Running = RUNNING) -> Result:
    """Find new GRs, download them, and preserve them on Wayback and archive.org."""
    return running.start("daily", catch_up=not no_catch_up)


@app.command(group=RUN, sort_key=1)
def weekly(*, include_inherited: IncludeInherited = False, running: Running = RUNNING) -> Result:
    """Retry everything that is unfinished. It does not crawl."""
    return running.start("weekly", include_inherited=include_inherited)


@app.command(group=RUN, sort_key=2)
def monthly(*, restart: Restart = False, if_due: IfDue = False, running: Running = RUNNING) -> Result:
    """Crawl every page of every department, resuming an unfinished crawl."""
    return running.start("monthly", restart=restart, if_due=if_due)


@app.command(group=RUN, sort_key=2.5)
def backfill(
    *,
    max_bytes: MaxBytes = None,
    keep: Annotated[bool, Parameter(help="Keep the fetched PDFs once the dataset holds them.")] = False,
    include_inherited: IncludeInherited = False,
    running: Running = RUNNING,
) -> Result:
    """Bring every GR to three verified copies. Run it again to go on."""
    return running.start("backfill", max_bytes=max_bytes, keep=keep, include_inherited=include_inherited)


@app.command(group=RUN, sort_key=2.7)
def run_all(
    *folders: Annotated[Path, Parameter(help="The archives.")],
    mode: Annotated[OfMode, Parameter(help="The workflow to run on each.")] = "daily",
    limit: Annotated[int | None, Parameter(help="At most this many records in each stage.")] = None,
    time_budget: TimeBudget = "5h",
    no_prefect: NoPrefect = False,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Run a workflow on several archives side by side. One that fails does not stop the others."""
    from gr_pipeline.cli.launch import launch
    from gr_pipeline.run.options import RunOptions
    from gr_pipeline.stages.run_all import RunAll

    options = RunOptions(limit=limit, time_budget=time_budget, dry_run=dry_run)
    archives = RunAll([(common.root or Path()) / folder for folder in folders], mode)
    return launch(archives, options, prefect=not no_prefect)


@app.command(group=RUN, sort_key=3)
def job_gr_site(
    *,
    mode: OfMode = "daily",
    no_catch_up: NoCatchUp = False,
    restart: Restart = False,
    if_due: IfDue = False,
    running: Running = RUNNING,
) -> Result:
    """The portal's part of a workflow: crawl and download."""
    return running.start(mode, "gr-site", catch_up=not no_catch_up, restart=restart, if_due=if_due)


@app.command(group=RUN, sort_key=4)
def job_wayback(*, mode: OfMode = "daily", running: Running = RUNNING) -> Result:
    """The Wayback stage of a workflow."""
    return running.start(mode, "wayback")


@app.command(group=RUN, sort_key=5)
def job_archive(
    *, mode: OfMode = "daily", include_inherited: IncludeInherited = False, running: Running = RUNNING
) -> Result:
    """The archive.org stage of a workflow."""
    return running.start(mode, "archive", include_inherited=include_inherited)


@app.command(group=RUN, sort_key=6)
def requeue(
    *,
    codes: Annotated[tuple[str, ...], Parameter(name="--code", help="This record. Repeatable.")] = (),
    states: States = (),
    error: Annotated[str, Parameter(help="Records with this text in a stage's error.")] = "",
    departments: Departments = (),
    stages: Annotated[
        tuple[Stage, ...], Parameter(name="--stage", converter=any_case, help="Only this stage. Repeatable.")
    ] = STAGES,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Give chosen records their attempts back, for the next weekly run."""
    from gr_pipeline.stages.requeue import Requeue

    selection = common.selection(departments, states=states, codes=codes, error=error)
    return Requeue(common.context()).run(selection, stages, dry_run=dry_run)
