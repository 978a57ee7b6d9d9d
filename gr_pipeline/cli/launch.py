"""Starting a workflow under the dashboard, with or without Prefect."""

from gr_pipeline.cli.dashboard import watching
from gr_pipeline.commands.run_all import RunAll
from gr_pipeline.commands.workflow import Workflow
from gr_pipeline.domain.result import Result
from gr_pipeline.runtime.options import RunOptions


def launch(
    workflow: Workflow | RunAll, options: RunOptions, *, prefect: bool, headless: bool = False
) -> Result:
    with watching(workflow.context.tracker):
        if options.dry_run or not prefect:  # a dry run writes nothing, not even Prefect's history
            return workflow.run(options)
        from flows.headless.launch import run_under_prefect

        return run_under_prefect(workflow, options, headless=headless)
