"""Commands for a first look."""

from typing import Annotated

from cyclopts import Parameter

from gr_pipeline.cli.app import COMMON, START, Common, DryRun, NoPrefect, Since, app
from gr_pipeline.result import Result


@app.command(group=START, sort_key=0)
def demo(
    *,
    source: Annotated[str | None, Parameter(help="Show another source: federal-register.")] = None,
    no_prefect: NoPrefect = False,
    common: Common = COMMON,
) -> Result:
    """Run the daily flow on made-up data in a scratch folder, with no network and no keys."""
    from gr_pipeline.checkup.demo import Demo
    from gr_pipeline.cli.launch import launch
    from gr_pipeline.run.options import RunOptions
    from gr_pipeline.stages.workflow import Workflow

    return Demo(source).run(
        lambda context: launch(
            Workflow(context, "daily"), RunOptions(), prefect=not no_prefect, headless=True
        )
    )


@app.command(group=START, sort_key=1)
def init(
    *,
    source: Annotated[
        str | None, Parameter(help="What to archive; see docs/sources.md. Default: GRs.")
    ] = None,
    url: Annotated[str | None, Parameter(help="The source's API, where it is not the usual one.")] = None,
    collections: Annotated[
        tuple[str, ...], Parameter(name="--collection", help="Archive this part of the source. Repeatable.")
    ] = (),
    since: Since = None,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Make this folder, or --root, an archive."""
    from gr_pipeline.run.init import Init

    return Init(common.context()).run(source, url=url, collections=collections, since=since, dry_run=dry_run)
