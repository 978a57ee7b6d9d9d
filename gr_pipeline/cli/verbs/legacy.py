"""Commands that take over an existing archive, and check the ledger."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gr_pipeline.cli.app import COMMON, LOOK, MOVE, Common, DryRun, TimeBudget, app
from gr_pipeline.result import Result


@app.command(group=LOOK, sort_key=3)
def validate(
    *,
    repair: Annotated[bool, Parameter(help="Move damaged lines to a quarantine file.")] = False,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Check every row of the ledger."""
    from gr_pipeline.run.validate import Validate

    return Validate(common.context()).run(repair=repair, dry_run=dry_run)


@app.command(group=MOVE, sort_key=-1)
def move_in(
    *,
    sources: Annotated[
        tuple[Path, ...],
        Parameter(
            name="--source",
            help="A grinfo ledger, or a clone of mahgetGR, mahgetAllGR or mahGRs. Repeatable.",
        ),
    ],
    uploads_stopped: Annotated[bool, Parameter(help="Confirm that the old programs have stopped.")] = False,
    time_budget: TimeBudget = "5h",
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Take over the existing archive, step by step. Run it again to go on."""
    from gr_pipeline.cli.dashboard import watching
    from gr_pipeline.legacy.move_in import MoveIn

    context = common.context()
    with watching(context.tracker):
        return MoveIn(context).run(
            sources, uploads_stopped=uploads_stopped, time_budget=time_budget, dry_run=dry_run
        )


@app.command(group=MOVE, sort_key=0)
def baseline_ledger(
    *,
    sources: Annotated[
        tuple[Path, ...], Parameter(name="--source", help="A checkout, or one JSON file. Repeatable.")
    ],
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Build the ledger from checkouts of mahgetGR and mahgetAllGR."""
    from gr_pipeline.legacy.build_ledger import BaselineLedger

    return BaselineLedger(common.context()).run(sources, dry_run=dry_run)


@app.command(group=MOVE, sort_key=1)
def append_ledger(
    *,
    source: Annotated[Path, Parameter(help="A mahgetGR checkout, or one JSON file.")],
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Add the GRs that an earlier program has found since, and change no row."""
    from gr_pipeline.legacy.build_ledger import AppendLedger

    return AppendLedger(common.context()).run(source, dry_run=dry_run)


@app.command(group=MOVE, sort_key=4)
def migrate(*, dry_run: DryRun = False, common: Common = COMMON) -> Result:
    """Tidy the quirks of the inherited ledger. Optional."""
    from gr_pipeline.legacy.migrate import Migrate

    return Migrate(common.context()).run(dry_run=dry_run)


@app.command(group=MOVE, sort_key=5)
def adopt(
    *,
    time_budget: TimeBudget = "5h",
    restart: Annotated[bool, Parameter(help="Begin the Wayback scan again instead of resuming it.")] = False,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Record the captures and items that exist already. Sends nothing."""
    from gr_pipeline.cli.dashboard import watching
    from gr_pipeline.legacy.adopt import Adopt

    context = common.context()
    with watching(context.tracker):
        return Adopt(context).run(time_budget=time_budget, restart=restart, dry_run=dry_run)
