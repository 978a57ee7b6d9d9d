"""Commands for a first look."""

from gr_pipeline.cli.app import COMMON, START, Common, DryRun, NoPrefect, app
from gr_pipeline.domain.result import Result


@app.command(group=START, sort_key=0)
def demo(*, no_prefect: NoPrefect = False, common: Common = COMMON) -> Result:
    """Run the daily flow on made-up data in a scratch folder, with no network and no keys."""
    from gr_pipeline.cli.launch import launch
    from gr_pipeline.commands.demo import Demo
    from gr_pipeline.commands.workflow import Workflow
    from gr_pipeline.runtime.options import RunOptions

    return Demo().run(
        lambda context: launch(
            Workflow(context, "daily"), RunOptions(), prefect=not no_prefect, headless=True
        )
    )


@app.command(group=START, sort_key=1)
def init(*, dry_run: DryRun = False, common: Common = COMMON) -> Result:
    """Make this folder, or --root, an archive."""
    from gr_pipeline.commands.init import Init

    return Init(common.context()).run(dry_run=dry_run)
