"""Looking things up in the ledger, the facts, the texts and the change log. It also works during a run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import get_args

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, GRError, UsageError
from gr_pipeline.holders.clients import links_to_copies
from gr_pipeline.ledger.changes import Change, ChangeLog, Kind, corrected
from gr_pipeline.ledger.facts import CitationIndex, Cited, Facts, FactsStore, citation_key
from gr_pipeline.ledger.holders import HolderName
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.selection import EVERYTHING, Selection
from gr_pipeline.ledger.versions import wanted_versions
from gr_pipeline.reading.finder import Finder
from gr_pipeline.search.find import Sort
from gr_pipeline.search.query import Query
from gr_pipeline.search.years import Years
from gr_pipeline.text import PdfWorker
from gr_pipeline.text.store import GrText, Page, TextStore
from gr_pipeline.workspace.folders import Workspace
from gr_pipeline.workspace.pdf_files import has_bytes, is_here


@dataclass(frozen=True)
class Citations:
    """Each entry of a GR's list with the GR that it names, if that is certain, and the GRs that cite it."""

    entries: list[tuple[Cited, GRInfo | None]]
    cited_by: list[GRInfo]
    candidates: dict[Cited, list[GRInfo]] = field(default_factory=dict)  # of entries that several GRs match

    @property
    def cites(self) -> list[GRInfo]:
        return list({gr.unique_code: gr for _, gr in self.entries if gr}.values())


def citations_of(workspace: Workspace, record: GRInfo, facts: Facts | None) -> Citations:
    """Gives what `resolve_citations` gives for this GR, from the rows that hold one of its dates."""
    if facts is None:
        return Citations([], [])
    years, log, code = Years(workspace), ChangeLog(workspace.changes), record.unique_code

    def day_of(gr: GRInfo) -> str:
        return str(corrected(gr, log.history(gr.unique_code)).gr_date or "")

    own = citation_key(facts.number, day_of(record))
    keys = [own, *(citation_key(cited.number, cited.date) for cited in facts.cites)]
    days = {day for _, day in filter(None, keys)}
    dated = {gr.unique_code: gr for gr in years.dated(days)}
    redated = {it.conventions.stored_base(it.unique_code) for it in log if it.after.get("gr_date") in days}
    if redated:
        dated |= {gr.unique_code: gr for gr in years.with_base(redated)}
    their_facts = FactsStore(workspace.facts).of_each(dated.values())
    index = CitationIndex((other, its.number, day_of(dated[other])) for other, its in their_facts.items())
    found = Citations([], [])
    for cited in facts.cites:
        target = index.resolve(cited.number, cited.date, cited_by=code)
        found.entries.append((cited, dated.get(target or "")))
        candidates = index.candidates(cited.number, cited.date, cited_by=code)
        if candidates:
            found.candidates[cited] = [dated[other] for other in candidates]
    if own and index.resolve(facts.number, day_of(record)) == code:
        found.cited_by.extend(gr for gr in years.citing(own) if gr.unique_code != code)
    return found


class NoText(GRError):
    """The text that was asked for cannot be had."""

    kind = "no_text"


def text_of(context: Context, record: GRInfo, facts: Facts | None) -> GrText:
    """The stored pages, or else those of the newest local PDF, which is then read and not stored."""
    text, trouble = None, ""
    if facts:
        trouble = _fetch_files(context, facts)
        text = TextStore(context.workspace).of(facts)
    text = text or _read_local_pdf(context, record)
    if text:
        return text
    plan = f"gr-pipeline plan --department {record.department}"
    if record.gr_date:
        plan += f" --since {record.gr_date} --until {record.gr_date}"
    advice = f"{trouble} Or fetch" if trouble else "Fetch"
    raise NoText(
        f"Neither its text nor its PDF is on this machine. {advice} the PDF with `{plan}`, "
        "then `gr-pipeline download`."
    )


def translation_of(context: Context, facts: Facts | None) -> GrText:
    """The imported text, which has the English."""
    imported = facts and (facts.imported or facts)
    if not (imported and imported.english):
        raise NoText(
            "It has no English translation. Only the texts that `gr-pipeline import-texts` stores have one; "
            "`--text` prints the GR's own words."
        )
    trouble = _fetch_files(context, imported)
    text = TextStore(context.workspace).of(imported)
    if not text:
        raise NoText(f"Its translation is not on this machine. {trouble}")
    return text


def _fetch_files(context: Context, facts: Facts) -> str:
    """Returns what went wrong, with its remedy, or ""."""
    store = TextStore(context.workspace)
    lacking = [place.file for place in facts.text_places if not store.has(place.file)]
    if not lacking:
        return ""
    from gr_pipeline.text.dataset import fetch_text_file, how_to_name_the_dataset  # slow to import

    if not context.has("hub"):
        return how_to_name_the_dataset(context)
    trouble = ""
    for file in lacking:
        try:
            fetch_text_file(context, file)
        except Failure as failure:
            trouble = f"The dataset did not give {file} ({failure}). Try again later."
    return trouble


def _read_local_pdf(context: Context, record: GRInfo) -> GrText | None:
    workspace = context.workspace
    for version in reversed(wanted_versions(record)):
        name = version.recorded_path or ""
        if not is_here(workspace, name):
            continue
        if version.sha256 and not has_bytes(workspace.file(name), version.sha256):
            continue
        with PdfWorker() as worker:
            extraction = worker.read(workspace.file(name))
        if extraction.error:
            raise NoText(f"Its text cannot be read ({extraction.error}). Open {name} in another program.")
        return GrText(tuple(Page(page.method.value, page.text) for page in extraction.pages))
    return None


class Reader:
    """The archive in a folder; by default, the one that the command line would find."""

    def __init__(self, archive: Context | Path | str | None = None) -> None:
        self._context = archive if isinstance(archive, Context) else Context.from_env(archive)
        self._workspace = self._context.workspace

    def records(self, words: str = "", selection: Selection = EVERYTHING) -> Iterator[GRInfo]:
        """The chosen GRs that have every word, one at a time and in the ledger's order."""
        query, finder = Query(words), Finder(self._context)
        selection = selection.read_by(self._context.conventions)
        if query.is_empty:
            return filter(selection.takes, Ledger(self._workspace.ledger))
        return finder.in_ledger_order(finder.places(query, selection, sort="newest"))

    def search(
        self,
        words: str,
        selection: Selection = EVERYTHING,
        *,
        limit: int | None = None,
        sort: Sort = "newest",
        exact: bool = False,
    ) -> list[GRInfo]:
        """The same GRs, newest first unless `sort` is "best", "oldest" or "cited"."""
        check_limit(limit)
        if sort not in get_args(Sort):
            raise UsageError(f"There is no order {sort!r}. Use: {', '.join(get_args(Sort))}.")
        finder, selection = Finder(self._context), selection.read_by(self._context.conventions)
        places = finder.places(Query(words), selection, sort=sort, exact=exact)[:limit]
        records = finder.records(places)
        return [records[place] for place in places if place in records]

    def show(self, code: str) -> list[GRInfo]:
        """The GR with this code or address, then any others listed under its code. Empty if none."""
        return Finder(self._context).with_code(code)

    def facts(self, record: GRInfo) -> Facts | None:
        """What a machine read from the GR's newest PDF, or None if it has not been read."""
        return FactsStore(self._workspace.facts).of(record)

    def citations(self, record: GRInfo) -> Citations:
        """The GRs that it cites, and those that cite it."""
        return citations_of(self._workspace, record, self.facts(record))

    def text(self, record: GRInfo) -> list[str]:
        """Its pages, from the text file, which may be fetched, or else the PDF. Raises `GRError`."""
        return text_of(self._context, record, self.facts(record)).texts

    def changes(self, selection: Selection = EVERYTHING, *, kinds: Iterable[str] = ()) -> list[Change]:
        """Events, newest first. The selection's dates are those of the events, not of the GRs."""
        selection = selection.read_by(self._context.conventions)
        wanted = {kinds} if isinstance(kinds, str) else set(kinds)
        unknown = wanted - set(get_args(Kind))
        if unknown:
            raise UsageError(f"No event is called {min(unknown)!r}. Use: {', '.join(get_args(Kind))}.")
        if selection.states or selection.error or selection.part or selection.copies is not None:
            raise UsageError("Events are chosen by department, code and date. Leave the other filters out.")
        return [
            change
            for change in reversed([*ChangeLog(self._workspace.changes)])
            if (not wanted or change.kind in wanted)
            and (selection.since or date.min) <= change.date <= (selection.until or date.max)
            and any(map(selection.takes_department, _departments(change)))
            and selection.takes_code(change.unique_code)
        ]

    def links(self, record: GRInfo) -> dict[HolderName, str]:
        """The addresses of our copies of a GR's first PDF, under `archive.org`, `wayback` and `hub`."""
        return links_to_copies(record, self._context.settings)


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 0:
        raise UsageError(f"The limit is {limit}. Give a number, 0 or more.")


def _departments(change: Change) -> set[str]:
    """A move concerns the department that the GR left and the one that it joined."""
    moved = (change.before.get("department"), change.after.get("department"))
    return {change.department_code, *filter(None, moved)}
