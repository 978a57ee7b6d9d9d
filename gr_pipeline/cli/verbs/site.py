"""The command that builds the catalogue."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gr_pipeline.cli.app import COMMON, READ, Common, DryRun, app
from gr_pipeline.result import Result


@app.command(group=READ, sort_key=4)
def site(
    *,
    output: Annotated[Path | None, Parameter(help="The folder to write. Default: export/site.")] = None,
    serve: Annotated[bool, Parameter(help="Then serve it on this machine, until Ctrl-C.")] = False,
    port: Annotated[int, Parameter(help="The port on 127.0.0.1; 0 picks a free one.")] = 8000,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Build the catalogue: a site in which anyone can search the archive, with no server."""
    from gr_pipeline.reading.catalogue.site import BuildSite

    def announce(address: str) -> None:
        print(f"Open {address} in a browser. Ctrl-C stops serving.", file=sys.stderr, flush=True)

    command = BuildSite(common.context())
    if serve and not dry_run:
        return command.serve(announce, output, port=port)
    return command.run(output, dry_run=dry_run)
