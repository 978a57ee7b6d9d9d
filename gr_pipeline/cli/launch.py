"""Starting a workflow under the dashboard, with or without Prefect."""

from gr_pipeline.cli.dashboard import watching
from gr_pipeline.commands.workflow import Workflow
from gr_pipeline.domain.due import Job, Mode
from gr_pipeline.domain.result import Result
from gr_pipeline.pipeline.stage import RunOptions
from gr_pipeline.runtime.context import Context


def launch(
    context: Context,
    mode: Mode,
    job: Job | None,
    options: RunOptions,
    *,
    prefect: bool,
    headless: bool = False,
) -> Result:
    with watching(context.tracker):
        if options.dry_run or not prefect:  # a dry run writes nothing, not even Prefect's history
            return Workflow(context, mode, job).run(options)
        from flows.headless.launch import run_under_prefect

        return run_under_prefect(context, mode, job, options, headless=headless)
