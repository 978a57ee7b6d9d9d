"""Finds the GR that a citation names."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from gr_pipeline.ledger.facts import Facts
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.source import conventions_of


class CitationIndex:
    """Finds a cited GR among codes, numbers and ISO dates. Many share a number, so the date must match."""

    def __init__(self, grs: Iterable[tuple[str, str | None, str | None]]) -> None:
        self._codes: dict[tuple[str, str], set[str]] = defaultdict(set)
        for code, number, date in grs:
            key = citation_key(number, date)
            if key:
                self._codes[key].add(code)
        self._dates = {date for _, date in self._codes}

    def resolve(self, number: str | None, date: str | None, *, cited_by: str | None = None) -> str | None:
        """The code of the one GR with this number and date, unless that is the citing GR itself."""
        codes = self._matching(number, date)
        if len(codes) != 1 or cited_by in codes:
            return None
        return next(iter(codes))

    def candidates(self, number: str | None, date: str | None, *, cited_by: str | None = None) -> list[str]:
        """Where several GRs have this number and date, their codes, less that of the citing GR."""
        codes = self._matching(number, date)
        if len(codes) < 2:
            return []
        return sorted(code for code in codes if code != cited_by)

    def _matching(self, number: str | None, date: str | None) -> set[str]:
        if date not in self._dates:  # which spares most citations the cost of their key
            return set()
        return self._codes.get(citation_key(number, date) or ("", ""), set())


def citation_key(number: str | None, date: str | None) -> tuple[str, str] | None:
    """What a citation and its target share, or None if either part is missing or partly unread."""
    if not (number and date):
        return None
    key = conventions_of().number_key(number)
    if not key or "\ufffd" in key:
        return None
    return key, date


@dataclass(frozen=True)
class CitationLinks:
    """Who cites whom, by `record.key`. A GR with no link is absent."""

    cites: dict[str, list[str]] = field(default_factory=dict)
    cited_by: dict[str, list[str]] = field(default_factory=dict)
    candidates: dict[str, list[str]] = field(default_factory=dict)  # it cites some of them, but which is open


def resolve_citations(grs: Iterable[tuple[GRInfo, Facts | None]]) -> CitationLinks:
    """Resolve every citation in one pass, as in `resolve_citations(FactsStore(folder).beside(ledger))`."""
    numbered, citations = [], []
    for record, facts in grs:
        if facts:
            code = record.key
            numbered.append((code, facts.number, record.gr_date.isoformat() if record.gr_date else None))
            citations += [(code, cited.number, cited.date) for cited in facts.cites]
    index, links = CitationIndex(numbered), CitationLinks()
    for code, number, date in citations:
        target = index.resolve(number, date, cited_by=code)
        if target and target not in links.cites.get(code, ()):
            links.cites.setdefault(code, []).append(target)
            links.cited_by.setdefault(target, []).append(code)
        for candidate in index.candidates(number, date, cited_by=code):
            if candidate not in links.candidates.setdefault(code, []):
                links.candidates[code].append(candidate)
    return links
