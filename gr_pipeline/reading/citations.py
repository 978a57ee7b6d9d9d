"""One GR's citations in both directions, found without reading the whole archive, and how to cite it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from gr_pipeline.ledger.changes import Change
from gr_pipeline.ledger.citations import CitationIndex, citation_key
from gr_pipeline.ledger.facts import Cited, Facts, FactsStore
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.reading.table import current_version
from gr_pipeline.reading.wording import corrections, day_in_words, edits_in_words
from gr_pipeline.run.links import links_to_copies
from gr_pipeline.search.years import Years, corrected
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
        self._years, self._facts = Years(workspace), FactsStore(workspace.facts)

    def dated(self, days: Collection[str]) -> Iterator[tuple[GRInfo, Facts]]:
        return self._with_facts(self._years.dated(days))

    def citing(self, key: tuple[str, str]) -> list[GRInfo]:
        return self._years.citing(key)

    def _with_facts(self, records: list[GRInfo]) -> Iterator[tuple[GRInfo, Facts]]:
        facts = self._facts.of_each(records)
        return ((gr, facts[gr.unique_code]) for gr in records if gr.unique_code in facts)


def citation_to_copy(record: GRInfo, facts: Facts | None, history: list[Change], settings: Settings) -> str:
    """The department, title, number, date and code, and the address that is likeliest to last."""
    version, portal = current_version(record)
    address = next(iter(links_to_copies(version, settings).values()), portal)
    rules, record = record.conventions, corrected(record, history)
    parts = (
        rules.department_name(record.department, record.department_name),
        record.title and f"“{record.title.strip().rstrip('.')}”",
        facts and _number(facts),
        record.gr_date and day_in_words(record.gr_date),
        f"unique code {record.key}",
        address,
    )
    citation = ", ".join(part for part in parts if isinstance(part, str) and part)
    edits = edits_in_words(*corrections(history), rules)
    if edits:
        return f"{citation} ({edits})"
    return citation


def _number(facts: Facts) -> str | None:
    if not facts.number:
        return None
    return f"No. {facts.number} (read by OCR)" if facts.from_ocr else f"No. {facts.number}"


def _day(record: GRInfo) -> str | None:
    return record.gr_date.isoformat() if record.gr_date else None
