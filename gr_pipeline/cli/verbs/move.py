"""Commands that take over an existing archive, and check the ledger."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gr_pipeline.cli.app import COMMON, LOOK, MOVE, Common, DryRun, TimeBudget, app
from gr_pipeline.domain.result import Result


@app.command(group=LOOK, sort_key=3)
def validate(
    *,
    repair: Annotated[bool, Parameter(help="Move damaged lines to a quarantine file.")] = False,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Check every row of the ledger."""
    from gr_pipeline.commands.validate import Validate

    return Validate(common.context()).run(repair=repair, dry_run=dry_run)
