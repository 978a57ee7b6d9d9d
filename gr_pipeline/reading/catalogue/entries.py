"""What the catalogue shows of one GR: a row for lists, and the details of its own page."""

from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from gr_pipeline.ledger.changes import Change, gone_as, was_a_link
from gr_pipeline.ledger.facts import Facts
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import Version, versions_of
from gr_pipeline.reading.catalogue.files import present
from gr_pipeline.reading.catalogue.spool import Place, Spool
from gr_pipeline.run.links import links_to_copies
from gr_pipeline.settings import Settings
from gr_pipeline.values import one_line

Copy = dict[str, Any]  # holder, url and, if it has been, the day verified


@dataclass(slots=True)
class Entry:
    """One GR. Every GR is held until it can be ranked, so its details wait in the spool."""

    code: str
    date: str  # empty if unknown
    department: str
    title: str
    subject: str
    number: str
    gone: str | None
    details: Place
    cites: list[tuple[str | None, str | None]]  # the number and date of each citation

    def row(self) -> bytes:
        always = {"code": self.code, "title": self.title, "department": self.department}
        return to_json(
            always | present(date=self.date, subject=self.subject, number=self.number, gone=self.gone)
        )


def copies_by_version(record: GRInfo, settings: Settings) -> list[tuple[Version, list[Copy]]]:
    return [(version, _copies(version, settings)) for version in versions_of(record) or _unfetched(record)]


def entry_of(
    record: GRInfo,
    facts: Facts | None,
    history: list[Change],
    held: list[tuple[Version, list[Copy]]],
    spool: Spool,
) -> Entry:
    gone, portal = gone_as(history), record.newest_url
    portal = portal if is_web_address(portal) and was_a_link(portal) else ""
    may_answer = not gone and record.download.status in ("success", "not_attempted")
    cites = facts.cites if facts else ()
    details = present(
        first_seen=record.first_seen_crawl_date,
        last_seen=record.last_seen_crawl_date,
        portal=portal,
        read=_best_copy(held) or (portal and may_answer and {"holder": "portal", "url": portal}),
        versions=[_described(version, copies) for version, copies in held if version.pdf.ok or copies],
        history=[*map(event, history)],
        pages=facts and facts.pages,
        cites=[cited.text for cited in cites],
    )
    return Entry(
        record.key,
        record.gr_date.isoformat() if record.gr_date else "",
        record.department,
        one_line(record.title).strip(),
        one_line((facts and facts.subject) or ""),
        one_line((facts and facts.number) or ""),
        gone,
        spool.put(to_json(details)),
        [(cited.number, cited.date) for cited in cites],
    )


def event(change: Change) -> dict[str, object]:
    edited = change.after if change.kind == "edited" else {}
    return {
        "code": change.key,
        "title": one_line(change.title).strip(),
        "department": change.department_code,
        "kind": change.kind,
        "date": change.date,
    } | present(edits=[(name, change.before.get(name), value) for name, value in edited.items()])


def is_web_address(url: str) -> bool:
    return url.startswith(("https://", "http://"))


def _unfetched(record: GRInfo) -> list[Version]:
    """A GR that we never downloaded may still have a capture."""
    return [Version(record, 1, record.download)]


def _copies(version: Version, settings: Settings) -> list[Copy]:
    days = {str(holder): day for holder, day in version.verified.items()}
    links = links_to_copies(version, settings).items()
    return [
        present(holder=name, url=url, verified=days.get(name)) for name, url in links if is_web_address(url)
    ]


def _described(version: Version, copies: list[Copy]) -> dict[str, object]:
    size = version.sha256 and version.pdf.size  # any other size is an estimate
    return present(sha256=version.sha256, size=size) | {"copies": copies}


def _best_copy(held: list[tuple[Version, list[Copy]]]) -> Copy | None:
    """Of the newest version that has a copy, a verified one if there is any."""
    for version, copies in reversed(held):
        if copies:
            best = max(copies, key=lambda copy: "verified" in copy)
            return {"holder": best["holder"], "url": best["url"], "version": version.number}
    return None
