"""Commands for readers of the archive."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from gr_pipeline.cli.app import COMMON, READ, Common, Departments, DryRun, Since, States, Until, app
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.selection import Selection


@app.command(group=READ, sort_key=3)
def export(
    *,
    format: Annotated[
        Literal["json", "csv", "xlsx"] | None, Parameter(help="Default: the ending of --output, or json.")
    ] = None,
    output: Annotated[Path | None, Parameter(help="The file to write, or a folder for it.")] = None,
    departments: Departments = (),
    since: Since = None,
    until: Until = None,
    states: States = (),
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Refresh GRs.json and the Atom feeds, or write a CSV file or a workbook.

    GRs.json holds the last 365 days, or more with --since. A CSV file or a workbook holds every GR
    that passes the filters. These, and JSON with filters, go to export/local/, which git ignores.
    """
    from gr_pipeline.commands.reading.export import Export

    selection = Selection(departments, since, until, states)
    return Export(common.context()).run(selection, format=format, output=output, dry_run=dry_run)
