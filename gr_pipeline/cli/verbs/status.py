"""Commands that say how the archive stands."""

from typing import Annotated

from cyclopts import Parameter

from gr_pipeline.cli.app import COMMON, LOOK, Common, DryRun, app
from gr_pipeline.result import Result


@app.command(group=LOOK, sort_key=0)
def status(
    *,
    check: Annotated[bool, Parameter(help="Exit 1 if the archive has gone quiet.")] = False,
    copies: Annotated[bool, Parameter(help="Count the copies by department and year.")] = False,
    common: Common = COMMON,
) -> Result:
    """Count the records by state, stage and number of copies."""
    from gr_pipeline.reading.status import Status

    return Status(common.context()).run(check=check, copies=copies)


@app.command(group=LOOK, sort_key=1)
def status_readme(*, dry_run: DryRun = False, common: Common = COMMON) -> Result:
    """Rewrite the status section of README.md."""
    from gr_pipeline.reading.status import StatusReadme

    return StatusReadme(common.context()).run(dry_run=dry_run)


@app.command(group=LOOK, sort_key=2)
def runs(
    run_id: Annotated[str | None, Parameter(help="A run's id, a part of it, or `last`.")] = None,
    /,
    *,
    limit: Annotated[int, Parameter(help="How many runs to list.")] = 20,
    report: Annotated[bool, Parameter(help="Write one file about the run, for a bug report.")] = False,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """List past runs, or show one run's failures."""
    from gr_pipeline.run.runs import Runs

    return Runs(common.context()).run(run_id, limit=limit, report=report, dry_run=dry_run)
