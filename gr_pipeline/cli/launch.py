"""Starting a workflow, under Prefect or without it."""

from gr_pipeline.cli.dashboard import watching
from gr_pipeline.result import Result
from gr_pipeline.run.options import RunOptions
from gr_pipeline.stages.run_all import RunAll
from gr_pipeline.stages.workflow import Workflow


def launch(
    workflow: Workflow | RunAll, options: RunOptions, *, prefect: bool, headless: bool = False
) -> Result:
    with watching(workflow.context.tracker):
        if options.dry_run or not prefect:  # a dry run writes nothing, not even Prefect's history
            return workflow.run(options)
        from flows.headless.launch import run_under_prefect

        return run_under_prefect(workflow, options, headless=headless)
