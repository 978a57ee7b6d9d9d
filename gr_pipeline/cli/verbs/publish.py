"""Commands that publish to git and Hugging Face, and check the set-up."""

from typing import Annotated, Literal

from cyclopts import Parameter

from gr_pipeline.cli.app import COMMON, PUBLISH, Common, DryRun, TimeBudget, any_case, app
from gr_pipeline.result import Result


@app.command(group=PUBLISH, sort_key=0)
def sync_hf(
    *,
    backend: Annotated[
        Literal["auto", "xet", "lfs"],
        Parameter(converter=any_case, help="auto prefers Xet, and falls back to Git LFS."),
    ] = "auto",
    force: Annotated[bool, Parameter(help="Send the ledger even if it is behind the dataset's.")] = False,
    no_ledger: Annotated[bool, Parameter(help="Send only LFS/, even if the ledger is damaged.")] = False,
    time_budget: TimeBudget = "",
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Send what differs in LFS/ and the ledger to the Hugging Face dataset, and verify it."""
    from gr_pipeline.cli.dashboard import watching
    from gr_pipeline.publish.sync import SyncHub

    context = common.context()
    with watching(context.tracker):
        return SyncHub(context).run(backend, force, dry_run, ledger=not no_ledger, time_budget=time_budget)


@app.command(group=PUBLISH, sort_key=1)
def commit_push(
    *,
    message: Annotated[str, Parameter(help="The commit message. Default: the last run's outcome.")] = "",
    force: Annotated[bool, Parameter(help="Push even if a record, a success or an event is lost.")] = False,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Validate, commit the data and push it to main, or else to a rescue branch."""
    from gr_pipeline.publish.commit_push import CommitPush

    return CommitPush(common.context()).run(message, dry_run=dry_run, force=force)


@app.command(group=PUBLISH, sort_key=2)
def doctor(
    *,
    trial: Annotated[
        bool, Parameter(help="Also capture, upload and commit one GR as a test. --dry-run says what stays.")
    ] = False,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Check the settings, the disk, the keys and each service."""
    from gr_pipeline.checkup.doctor import Doctor

    return Doctor(common.context()).run(trial=trial, dry_run=dry_run)


@app.command(group=PUBLISH, sort_key=3)
def restore(
    *,
    force: Annotated[bool, Parameter(help="Restore a dataset that differs from its manifest.")] = False,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Rebuild the ledger, change log and facts in this folder, or --root, from the dataset."""
    from gr_pipeline.publish.restore import Restore

    return Restore(common.context()).run(dry_run=dry_run, force=force)


@app.command(group=PUBLISH, sort_key=4)
def heartbeat(
    *,
    failed: Annotated[bool, Parameter(help="Report a bad run.")] = False,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Tell the monitor at GR_HEARTBEAT_URL how a daily run ended. `daily` does so itself."""
    from gr_pipeline.publish.heartbeat import Heartbeat

    return Heartbeat(common.context()).run(failed=failed, dry_run=dry_run)


@app.command(group=PUBLISH, sort_key=5)
def take_over(*, dry_run: DryRun = False, common: Common = COMMON) -> Result:
    """On GitHub Actions, fetch the files that earlier jobs could not sync."""
    from gr_pipeline.publish.hand_over import TakeOver

    return TakeOver(common.context()).run(dry_run=dry_run)


@app.command(group=PUBLISH, sort_key=6)
def hand_over(
    *,
    synced: Annotated[bool, Parameter(help="This job's sync-hf has worked.")] = False,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """On GitHub Actions, gather the files that no holder has, for the next job."""
    from gr_pipeline.publish.hand_over import HandOver

    return HandOver(common.context()).run(synced=synced, dry_run=dry_run)
