"""Commands for a first look."""

from gr_pipeline.cli.app import COMMON, START, Common, DryRun, app
from gr_pipeline.domain.result import Result


@app.command(group=START, sort_key=1)
def init(*, dry_run: DryRun = False, common: Common = COMMON) -> Result:
    """Make this folder, or --root, an archive."""
    from gr_pipeline.commands.init import Init

    return Init(common.context()).run(dry_run=dry_run)
