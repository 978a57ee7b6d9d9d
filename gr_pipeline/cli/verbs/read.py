"""Commands for readers of the archive."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from gr_pipeline.cli.app import (
    COMMON,
    READ,
    Common,
    Departments,
    DryRun,
    Since,
    States,
    TimeBudget,
    Until,
    any_case,
    app,
)
from gr_pipeline.ledger.changes import Kind
from gr_pipeline.result import Result

Limit = Annotated[int, Parameter(help="List at most this many, the newest.")]


@app.command(group=READ, sort_key=0)
def search(
    *words: Annotated[
        str, Parameter(help="""A GR must have all, whole or within a word. '"A phrase"' must be whole.""")
    ],
    departments: Departments = (),
    since: Since = None,
    until: Until = None,
    states: States = (),
    copies: Annotated[int | None, Parameter(help="Only GRs with this many verified copies, 0 to 3.")] = None,
    limit: Limit = 20,
    common: Common = COMMON,
) -> Result:
    """Find GRs by title, subject, number or code, in English or Marathi."""
    from gr_pipeline.cli.pages import laid_out, search_page
    from gr_pipeline.reading.search import Search

    selection = common.selection(departments, since, until, states, copies=copies)
    result = Search(context := common.context()).run(" ".join(words), selection, limit=limit)
    return laid_out(result, partial(search_page, context.conventions), as_json=common.json)


@app.command(group=READ, sort_key=1)
def show(
    *code: Annotated[str, Parameter(help="The code as the portal shows it, or the PDF's address.")],
    text: Annotated[bool, Parameter(help="Print the GR's text, as a machine read it.")] = False,
    english: Annotated[bool, Parameter(help="Print its machine translation into English.")] = False,
    common: Common = COMMON,
) -> Result:
    """Show a GR, its citations, its history and every place where it can be read."""
    from gr_pipeline.cli.pages import laid_out, show_page, text_page
    from gr_pipeline.reading.show import Show

    result = Show(common.context()).run(" ".join(code), text=text and not english, english=english)
    return laid_out(result, text_page if text or english else show_page, as_json=common.json)


@app.command(group=READ, sort_key=2)
def changes(
    *,
    kinds: Annotated[
        tuple[Kind, ...], Parameter(name="--kind", converter=any_case, help="Only this kind. Repeatable.")
    ] = (),
    codes: Annotated[tuple[str, ...], Parameter(name="--code", help="Only this GR. Repeatable.")] = (),
    departments: Departments = (),
    since: Since = None,
    until: Until = None,
    limit: Limit = 50,
    common: Common = COMMON,
) -> Result:
    """List GRs that were withdrawn, unlisted, edited or re-uploaded.

    --since and --until go by the day of the event.
    """
    from gr_pipeline.cli.pages import changes_page, laid_out
    from gr_pipeline.reading.changes import Changes

    selection = common.selection(departments, since, until, codes=codes)
    result = Changes(common.context()).run(selection, kinds, limit=limit)
    return laid_out(result, changes_page, as_json=common.json)


@app.command(group=READ, sort_key=3)
def export(
    *,
    format: Annotated[
        Literal["json", "csv", "xlsx", "parquet"] | None,
        Parameter(converter=any_case, help="Default: the ending of --output, or json."),
    ] = None,
    output: Annotated[Path | None, Parameter(help="The file to write, or a folder for it.")] = None,
    departments: Departments = (),
    since: Since = None,
    until: Until = None,
    states: States = (),
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Refresh GRs.json and the Atom feeds, or write a table: CSV, Parquet or a workbook.

    GRs.json holds the last 365 days, or more with --since.
    A table holds every GR that passes the filters.
    These, and JSON with filters, go to export/local/, which git ignores.
    """
    from gr_pipeline.reading.export import Export

    selection = common.selection(departments, since, until, states)
    return Export(common.context()).run(selection, format=format, output=output, dry_run=dry_run)


@app.command(group=READ, sort_key=4)
def extract(
    *,
    codes: Annotated[tuple[str, ...], Parameter(name="--code", help="Only this GR. Repeatable.")] = (),
    departments: Departments = (),
    since: Since = None,
    until: Until = None,
    again: Annotated[bool, Parameter(help="Also read the PDFs that have been read before.")] = False,
    limit: Annotated[int | None, Parameter(help="At most this many PDFs, the newest.")] = None,
    time_budget: TimeBudget = "5h",
    dry_run: DryRun = False,
    common: Common = COMMON,
) -> Result:
    """Read the text, subject, number, citations and signatures of the local PDFs."""
    from gr_pipeline.cli.dashboard import watching
    from gr_pipeline.stages.extract import Extract

    context, selection = common.context(), common.selection(departments, since, until, codes=codes)
    with watching(context.tracker):
        return Extract(context).run(
            selection, again=again, limit=limit, time_budget=time_budget, dry_run=dry_run
        )
