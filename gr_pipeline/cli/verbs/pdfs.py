"""Commands that work on the PDF files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gr_pipeline.cli.app import COMMON, KEEP, MOVE, Common, Departments, DryRun, Since, TimeBudget, Until, app
from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError
from gr_pipeline.result import Result

MaxBytes = Annotated[str | None, Parameter(help="Stop downloading after this much, as in 500MB or 2GB.")]


@contextmanager
def _watched(common: Common) -> Iterator[Context]:
    from gr_pipeline.cli.dashboard import watching

    context = common.context()
    with watching(context.tracker):
        yield context


@app.command(group=MOVE, sort_key=2)
def import_pdfs(
    *,
    source: Annotated[Path, Parameter(help="A folder of PDFs named after their codes. It is only read.")],
    no_sync: Annotated[bool, Parameter(help="Do not sync to Hugging Face afterwards.")] = False,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Copy existing PDFs into LFS/pdfs/, and record their hashes."""
    from gr_pipeline.pdfs.import_pdfs import ImportPdfs

    with _watched(common) as context:
        return ImportPdfs(context).run(source, sync=not no_sync, dry_run=dry_run)


@app.command(group=MOVE, sort_key=3)
def backfill_lfs_path(
    *,
    force: Annotated[bool, Parameter(help="Go on even if more paths are cleared than confirmed.")] = False,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Set each row's lfs_path to its PDF on this machine, or to null."""
    from gr_pipeline.pdfs.tidy import BackfillLfsPath

    with _watched(common) as context:
        return BackfillLfsPath(context).run(force=force, dry_run=dry_run)


@app.command(group=KEEP, sort_key=0)
def scan(*, dry_run: DryRun = False, common: Common = COMMON) -> Result:
    """Take an inventory of the local PDFs, and list orphans and misplaced files."""
    from gr_pipeline.pdfs.tidy import Scan

    with _watched(common) as context:
        return Scan(context).run(dry_run=dry_run)


@app.command(group=KEEP, sort_key=1)
def sort(*, dry_run: DryRun = False, common: Common = COMMON) -> Result:
    """Move misplaced PDFs to their canonical paths."""
    from gr_pipeline.pdfs.tidy import Sort

    with _watched(common) as context:
        return Sort(context).run(dry_run=dry_run)


@app.command(group=KEEP, sort_key=2)
def plan(
    *,
    departments: Departments = (),
    since: Since = None,
    until: Until = None,
    not_on_hub: Annotated[bool, Parameter(help="Leave out the PDFs that the dataset holds.")] = False,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Write a plan of the PDFs that are missing, corrupt or unverified here."""
    from gr_pipeline.pdfs.plan import Plan

    with _watched(common) as context:
        return Plan(context).run(
            common.selection(departments, since, until), not_on_hub=not_on_hub, dry_run=dry_run
        )


@app.command(group=KEEP, sort_key=3)
def download(
    plan: Annotated[Path | None, Parameter(help="A plan's name or path. Default: the newest.")] = None,
    *,
    texts: Annotated[
        bool, Parameter(help="Fetch the text of every GR from the dataset, and no PDF.")
    ] = False,
    time_budget: TimeBudget = "5h",
    max_bytes: MaxBytes = None,
    limit: Annotated[int | None, Parameter(help="At most this many PDFs.")] = None,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Fetch the PDFs of a plan. Run it again to go on."""
    from gr_pipeline.pdfs.download import DownloadPlanned
    from gr_pipeline.text.download_texts import DownloadTexts

    if texts and plan:
        raise UsageError("--texts follows no plan. Give one or the other.")
    with _watched(common) as context:
        if texts:
            return DownloadTexts(context).run(
                time_budget=time_budget, max_bytes=max_bytes, limit=limit, dry_run=dry_run
            )
        return DownloadPlanned(context).run(
            plan, time_budget=time_budget, max_bytes=max_bytes, limit=limit, dry_run=dry_run
        )


@app.command(group=KEEP, sort_key=4)
def audit(
    *,
    remote: Annotated[bool, Parameter(help="Also check archive.org, Wayback and the Hub.")] = False,
    repair: Annotated[bool, Parameter(help="Record what is verified, and mend the rest.")] = False,
    part: Annotated[
        str | None, Parameter(name="--slice", help="Only one part, as in 3/52; auto takes this week's.")
    ] = None,
    codes: Annotated[tuple[str, ...], Parameter(name="--code", help="Only this GR. Repeatable.")] = (),
    departments: Departments = (),
    since: Since = None,
    until: Until = None,
    time_budget: TimeBudget = "5h",
    max_bytes: MaxBytes = None,
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Hash the local PDFs again and compare them with the ledger."""
    from gr_pipeline.pdfs.audit import Audit, parse_slice

    with _watched(common) as context:
        chosen = None if part is None else parse_slice(part, context.today())
        return Audit(context).run(
            common.selection(departments, since, until, codes=codes, part=chosen),
            remote=remote,
            repair=repair,
            time_budget=time_budget,
            max_bytes=max_bytes,
            dry_run=dry_run,
        )
