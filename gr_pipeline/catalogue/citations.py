"""Links the GRs of the catalogue by their citations."""

from collections.abc import Sequence

from pydantic_core import from_json

from gr_pipeline.catalogue.entries import Entry
from gr_pipeline.domain.citations import CitationIndex, CitationLinks


def link_citations(entries: Sequence[Entry]) -> CitationLinks:
    """Add `cites` and `cited_by` to the details of entries that are in the order of their ranks.

    A page shows each citation as written, so this needs more than `resolve_citations` gives.
    """
    index = CitationIndex((entry.code, entry.number, entry.date) for entry in entries)
    ranks = {entry.code: rank for rank, entry in enumerate(entries)}
    links = CitationLinks()
    for entry in filter(lambda entry: entry.cites, entries):
        cites = dict.fromkeys(
            (text, index.resolve(number, day, cited_by=entry.code) or "")
            for text, number, day in from_json(entry.cites)
        )
        entry.add_detail("cites", [(text, ranks.get(code)) for text, code in cites])
        entry.cites = b""
        for target in dict.fromkeys(code for _, code in cites if code):
            links.cites.setdefault(entry.code, []).append(target)
            links.cited_by.setdefault(target, []).append(entry.code)
    for target, citing in links.cited_by.items():
        entries[ranks[target]].add_detail("cited_by", [ranks[code] for code in citing])
    return links
