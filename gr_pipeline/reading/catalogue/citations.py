"""Links the GRs of the catalogue by their citations."""

from collections.abc import Sequence

from pydantic_core import to_json

from gr_pipeline.ledger.citations import CitationIndex, CitationLinks
from gr_pipeline.reading.catalogue.entries import Entry


class Citations:
    """The citations among entries that are in the order of their ranks.

    A page links each citation as it is written, so this keeps more than `resolve_citations` gives.
    """

    def __init__(self, entries: Sequence[Entry]) -> None:
        index = CitationIndex((entry.code, entry.number, entry.date) for entry in entries)
        self._ranks = {entry.code: rank for rank, entry in enumerate(entries)}
        self._targets: dict[str, list[str | None]] = {}
        self.links = CitationLinks()
        for entry in entries:
            targets = [index.resolve(number, day, cited_by=entry.code) for number, day in entry.cites]
            if found := [*dict.fromkeys(filter(None, targets))]:
                self._targets[entry.code], self.links.cites[entry.code] = targets, found
                for target in found:
                    self.links.cited_by.setdefault(target, []).append(entry.code)

    def added_to(self, details: bytes, code: str) -> bytes:
        """A GR's details with the ranks of the GRs that it cites, and of those that cite it."""
        for name, codes in (
            (b"targets", self._targets.get(code)),
            (b"cited_by", self.links.cited_by.get(code)),
        ):
            if codes:
                ranks = to_json([self._ranks.get(other or "") for other in codes])
                details = b'%s,"%s":%s}' % (details[:-1], name, ranks)
        return details
