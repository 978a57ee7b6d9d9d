"""Commands that store the text of GRs."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gr_pipeline.cli.app import COMMON, MOVE, Common, DryRun, app
from gr_pipeline.result import Result


@app.command(group=MOVE, sort_key=3)
def import_texts(
    *,
    source: Annotated[Path, Parameter(help="A clone of mahGRs, or of a department's repository.")],
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Store the Marathi and English texts that Orgpedia has published."""
    from gr_pipeline.text.import_texts import ImportTexts

    return ImportTexts(common.context()).run(source, dry_run=dry_run)
