"""One GR's citations in both directions, found without reading the whole archive, and how to cite it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from gr_pipeline.ledger.citations import CitationIndex, citation_key
from gr_pipeline.ledger.facts import Cited, Facts, FactsStore
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.skim import LedgerSkimmer
from gr_pipeline.ledger.year_files import Ledger
from gr_pipeline.run.links import links_to_copies
from gr_pipeline.settings import Settings
from gr_pipeline.workspace.folders import Workspace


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
    rows, code, day = _Rows(workspace), record.unique_code, _day(record)
    own = citation_key(facts.number, day)
    days = {key[1] for key in (own, *(citation_key(it.number, it.date) for it in facts.cites)) if key}
    dated = {gr.unique_code: (gr, its) for gr, its in rows.dated(days)}
    index = CitationIndex((key, its.number, _day(gr)) for key, (gr, its) in dated.items())
    targets = (index.resolve(cited.number, cited.date, cited_by=code) for cited in facts.cites)
    entries = [(cited, dated[to][0] if to else None) for cited, to in zip(facts.cites, targets, strict=True)]
    candidates = {}
    for cited in facts.cites:
        codes = index.candidates(cited.number, cited.date, cited_by=code)
        if codes:
            candidates[cited] = [dated[it][0] for it in codes]
    if not own or index.resolve(facts.number, day) != code:
        return Citations(entries, [], candidates)
    return Citations(entries, [gr for gr in rows.citing(own) if gr.unique_code != code], candidates)


class _Rows:
    def __init__(self, workspace: Workspace) -> None:
        self._ledger, self._facts = LedgerSkimmer(Ledger(workspace.ledger)), FactsStore(workspace.facts)

    def dated(self, days: Collection[str]) -> Iterator[tuple[GRInfo, Facts]]:
        for year in sorted({day[:4] for day in days if day[:4].isdecimal()}):
            of_year = [day for day in days if day.startswith(year)]
            records = [gr for gr in self._ledger.holding(year, of_year) if _day(gr) in days]
            yield from self._with_facts(records)

    def citing(self, key: tuple[str, str]) -> Iterator[GRInfo]:
        def cites(facts: Facts) -> bool:
            return any(it.date == key[1] and citation_key(it.number, it.date) == key for it in facts.cites)

        for year in (path.stem for path in self._facts.files()):
            codes = {row.unique_code for row in self._facts.holding(year, [key[1]]) if cites(row)}
            records = [gr for gr in self._ledger.holding(year, codes) if gr.unique_code in codes]
            yield from (gr for gr, facts in self._with_facts(records) if cites(facts))

    def _with_facts(self, records: list[GRInfo]) -> Iterator[tuple[GRInfo, Facts]]:
        facts = self._facts.of_each(records)
        return ((gr, facts[gr.unique_code]) for gr in records if gr.unique_code in facts)


def citation_to_copy(record: GRInfo, facts: Facts | None, settings: Settings) -> str:
    """The department, title, number, date and code, and the address that is likeliest to last."""
    day = record.gr_date
    parts = (
        record.conventions.department_name(record.department, record.department_name),
        record.title and f"“{record.title.strip().rstrip('.')}”",
        facts and _number(facts),
        day and f"{day.day} {day:%B} {day.year}",
        f"unique code {record.key}",
        next(iter(links_to_copies(record, settings).values()), record.newest_url),
    )
    return ", ".join(part for part in parts if isinstance(part, str) and part)


def _number(facts: Facts) -> str | None:
    if not facts.number:
        return None
    return f"No. {facts.number} (read by OCR)" if facts.from_ocr else f"No. {facts.number}"


def _day(record: GRInfo) -> str | None:
    return record.gr_date.isoformat() if record.gr_date else None
