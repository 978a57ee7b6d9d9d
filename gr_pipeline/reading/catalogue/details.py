"""What a GR's own page shows besides its row of the index: its copies, its history and its citations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from gr_pipeline.holders.clients import links_to_copies
from gr_pipeline.ledger.changes import Change, Values, gone_as, was_a_link
from gr_pipeline.ledger.facts import CitationIndex, CitationLinks, Facts
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import Version, wanted_versions
from gr_pipeline.reading.catalogue.files import Place, present
from gr_pipeline.reading.wording import corrections
from gr_pipeline.search.private import public_line
from gr_pipeline.settings import Settings

Details = dict[str, Any]


@dataclass(slots=True)
class Entry:
    """One GR. Every GR is held until the citations can be resolved, so its details wait in the spool."""

    code: str
    date: str | None
    number: str | None
    details: Place
    pdf: str | None  # where to read it
    is_corrigendum: bool
    cites: list[tuple[str | None, str | None]]  # the number and date of each citation


def details_of(record: GRInfo, facts: Facts | None, history: list[Change], settings: Settings) -> Details:
    versions = [_described(it, settings) for it in wanted_versions(record) if it.pdf.ok or it.claimed]
    portal = record.newest_url
    if not (_is_web_address(portal) and was_a_link(portal)):
        portal = ""
    read = _best_copy(versions)
    if (
        not read
        and portal
        and not gone_as(history)
        and record.download.status in ("success", "not_attempted")
    ):
        read = {"holder": "portal", "url": portal}
    details = present(
        first_seen=record.first_seen_crawl_date,
        last_seen=record.last_seen_crawl_date,
        portal=portal,
        read=read,
        versions=versions,
        history=[*map(event, history)],
        earlier=_public(corrections(history)[0]),
    )
    if facts:
        details |= present(
            pages=facts.pages,
            cites=[public_line(cited.text) for cited in facts.cites],
            from_ocr=facts.from_ocr,
            corrigendum=facts.corrigendum,
            has_text=facts.has_text,
        )
    return details


def event(change: Change) -> Details:
    described: Details = {"kind": change.kind, "date": change.date}
    if change.kind == "edited":
        before, after = _public(change.before), _public(change.after)
        described["edits"] = [(field, before.get(field), value) for field, value in after.items()]
    return described


def _public(values: Values) -> Values:
    return {field: value and public_line(value) for field, value in values.items()}


def _is_web_address(url: str) -> bool:
    return url.startswith(("https://", "http://"))


def _described(version: Version, settings: Settings) -> Details:
    """A copy in the dataset has no link unless the dataset's name is set."""
    links = {name: url for name, url in links_to_copies(version, settings).items() if _is_web_address(url)}
    verified, unlinked = version.verified, [holder for holder in version.claimed if holder not in links]
    copies = [
        present(holder=holder, url=links.get(holder), verified=verified.get(holder))
        for holder in (*links, *unlinked)
    ]
    size = version.sha256 and version.pdf.size  # any other size is an estimate
    return present(sha256=version.sha256, size=size) | {"copies": copies}


def _best_copy(versions: list[Details]) -> Details | None:
    """Of the newest version that has a linked copy, a verified one if there is any."""
    for number in range(len(versions), 0, -1):
        copies = [copy for copy in versions[number - 1]["copies"] if "url" in copy]
        if copies:
            best = max(copies, key=lambda copy: "verified" in copy)
            return {"holder": best["holder"], "url": best["url"], "version": number}
    return None


class Citations:
    """The citations among entries that are in the order of their ranks.

    A page links each citation as it is written, so this keeps more than `resolve_citations` gives.
    """

    def __init__(self, entries: Sequence[Entry]) -> None:
        index = CitationIndex((entry.code, entry.number, entry.date) for entry in entries)
        self._entries = entries
        self._ranks: dict[str | None, int] = {entry.code: rank for rank, entry in enumerate(entries)}
        self._targets: dict[str, list[str | None]] = {}
        self.links = CitationLinks()
        for entry in reversed(entries):  # so that the GRs which cite one are listed oldest first
            targets = [index.resolve(number, day, cited_by=entry.code) for number, day in entry.cites]
            entry.cites.clear()  # room for the tables
            found = list(dict.fromkeys(filter(None, targets)))
            if found:
                self._targets[entry.code], self.links.cites[entry.code] = targets, found
            for target in found:
                self.links.cited_by.setdefault(target, []).append(entry.code)

    def added_to(self, details: bytes, code: str) -> bytes:
        """A GR's details, as JSON, with the ranks of the GRs that it cites and of those that cite it."""
        cited_by = [self._ranks[other] for other in self.links.cited_by.get(code, ())]
        ranks = present(
            targets=[self._ranks.get(other) for other in self._targets.get(code, ())],
            cited_by=cited_by,
            corrigenda=[rank for rank in cited_by if self._entries[rank].is_corrigendum],
        )
        if not ranks:
            return details
        return details.removesuffix(b"}") + b"," + to_json(ranks).removeprefix(b"{")
