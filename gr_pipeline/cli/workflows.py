"""The commands that start a workflow, under Prefect or without it."""

from pathlib import Path
from typing import Literal

from gr_pipeline.cli.dashboard import watching
from gr_pipeline.context import Context
from gr_pipeline.ledger.due import Job
from gr_pipeline.ledger.selection import RunOptions
from gr_pipeline.result import Result
from gr_pipeline.stages.run_all import RunAll
from gr_pipeline.stages.workflow import Workflow

Scheduled = Literal["daily", "weekly", "monthly"]


def run_workflow(
    options: RunOptions,
    job: Job | None,
    mode: Scheduled = "daily",
    prefect: bool = True,
    root: Path | None = None,
) -> Result:
    """Run a workflow, or one job of it.

    Args:
        mode: The workflow that this job is a part of.
    """
    context = Context.from_env(root)
    return _launch(Workflow(context, mode, job), options.read_by(context.conventions), prefect=prefect)


def run_all(
    options: RunOptions,
    folders: tuple[Path, ...] = (),
    mode: Scheduled = "daily",
    prefect: bool = True,
    root: Path | None = None,
) -> Result:
    """Run a workflow on several archives.

    Args:
        folders: The archives.
        mode: The workflow to run on each.
    """
    return _launch(RunAll([(root or Path()) / folder for folder in folders], mode), options, prefect=prefect)


def demo(source: str | None = None, prefect: bool = True) -> Result:
    """Run the demo, which reads none of the user's settings.

    Args:
        source: Show another source: federal-register.
    """
    from gr_pipeline.checkup.demo import Demo

    def daily(context: Context) -> Result:
        return _launch(Workflow(context, "daily"), RunOptions(), prefect=prefect, headless=True)

    return Demo(source).run(daily)


def _launch(
    workflow: Workflow | RunAll, options: RunOptions, *, prefect: bool, headless: bool = False
) -> Result:
    with watching(workflow.context.tracker, with_log=True):
        if options.dry_run or not prefect:  # a dry run writes nothing, not even Prefect's history
            return workflow.run(options)
        from flows.headless.launch import run_under_prefect

        return run_under_prefect(workflow, options, headless=headless)
