"""Commands for Prefect's UI and deployments."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gr_pipeline.cli.app import COMMON, PREFECT, Common, DryRun, app
from gr_pipeline.result import Result


@app.command(group=PREFECT, sort_key=0)
def ui(
    *,
    db: Annotated[
        Path | None, Parameter(help="Another prefect.db, such as one from GitHub Actions. It is not altered.")
    ] = None,
    port: Annotated[int, Parameter(help="The port on 127.0.0.1; 0 picks a free one.")] = 4200,
    common: Common = COMMON,
) -> Result:
    """Serve Prefect's UI on the history of headless runs, until Ctrl-C."""
    from flows.ui import ServeUi

    def announce(address: str) -> None:
        print(f"Open {address} in a browser. Ctrl-C stops the UI.", file=sys.stderr, flush=True)

    return ServeUi(common.context()).run(announce, db=db, port=port)


@app.command(group=PREFECT, sort_key=1)
def deploy(*, dry_run: DryRun = False, common: Common = COMMON) -> Result:
    """Register the deployments of prefect.yaml with the server at PREFECT_API_URL."""
    from flows.deploy import Deploy

    return Deploy(common.context()).run(dry_run=dry_run)
