"""Events in the public life of a GR: suspected, held and logged. A false one is worse than a late one."""

import datetime
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from gr_pipeline.errors import WorkspaceError
from gr_pipeline.files import write_if_changed
from gr_pipeline.ledger.reader import read_models, year_files
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.source import Source, conventions_of, same_title
from gr_pipeline.values import json_line

Kind = Literal["withdrawn", "unlisted", "reappeared", "edited", "reuploaded"]
Values = dict[str, str | None]
_MOST_EVENTS = 20
_LARGEST_SHARE = 0.1


class Change(BaseModel):
    """One event of the change log."""

    model_config = ConfigDict(extra="allow", frozen=True)

    unique_code: str
    kind: Kind
    date: datetime.date  # when it was established, in India
    title: str = ""
    department_code: str = ""
    before: Values
    after: Values
    links: dict[str, str] = Field(default_factory=dict)  # to our copies
    source: str | None = Field(default=None, exclude_if=lambda name: name is None)  # as in its row

    @property
    def conventions(self) -> Source:
        return conventions_of(self.source)

    @property
    def key(self) -> str:
        return self.conventions.normal_key(self.unique_code)


class Watchlist(BaseModel):
    """Suspicions that are not yet events."""

    model_config = ConfigDict(extra="allow", serialize_by_alias=True)

    format: Literal[1] = 1
    round: int = 0  # the latest monthly crawl that has begun
    counted: int = 0  # the last complete one that was counted in `absent`
    absent: dict[str, int] = Field(default_factory=dict)  # from this many complete crawls in a row
    unchecked: list[str] = Field(default_factory=list)  # absent, and the next weekly run asks for the PDF
    differing: dict[str, Values] = Field(default_factory=dict)  # no row of the open crawl has matched yet
    resized: dict[str, float] = Field(default_factory=dict)  # listed with this new size, in KB; weekly looks
    notices: list[str] = Field(default_factory=list)  # the SHA-256 of each file that came for many GRs
    # Departments' dates on which its paging hid some row.
    hidden_dates: list[str] = Field(default_factory=list, alias="blind")


def listed_values(title: str, gr_date: datetime.date | None, department_code: str) -> Values:
    day = gr_date.isoformat() if gr_date else None
    return {"title": title.strip(), "gr_date": day, "department": department_code}


def known_values(record: GRInfo, history: list[Change]) -> Values:
    """What the portal last showed: the ledger row, which never changes, under the logged edits."""
    values = listed_values(record.title, record.gr_date, record.department)
    for change in history:
        if change.kind == "edited":
            values |= change.after
    return values


def differences(known: Values, listed: Values, unknown_department: str) -> Values:
    """The listed values that really differ. One that is unknown on either side proves no edit."""
    differing = {
        name: value
        for name, value in listed.items()
        if value != known[name] and not {value, known[name]} & {None, "", unknown_department}
    }
    if "title" in differing and same_title(known["title"] or "", listed["title"] or ""):
        del differing["title"]
    return differing


def gone_as(history: list[Change]) -> Kind | None:
    """`withdrawn` or `unlisted`, if that is the log's last word on whether the GR is listed."""
    for change in reversed(history):
        if change.kind == "reappeared":
            return None
        if change.kind in ("withdrawn", "unlisted"):
            return change.kind
    return None


def corrected(record: GRInfo, history: list[Change]) -> GRInfo:
    """The record with the title, date and department that the portal last showed.

    It is for showing: its `partition` may not be that of the ledger's row.
    """
    edits = edits_in(history)
    fields: dict[str, object] = {}
    if "title" in edits:
        fields["title"] = edits["title"]
    if "gr_date" in edits:
        fields["gr_date"] = datetime.date.fromisoformat(edits["gr_date"])
    if "department" in edits:
        fields["department_code"] = edits["department"]
        fields["department_name"] = record.conventions.department_name(edits["department"], "")
    return record.with_changes(**fields) if fields else record


def edits_in(history: list[Change]) -> dict[str, str]:
    """The latest value of each field that the portal has corrected."""
    edits = (change.after for change in history if change.kind == "edited")
    return {name: value for after in edits for name, value in after.items() if value}


def has_worked(record: GRInfo) -> bool:
    """Whether the GR's newest address once gave its PDF, and is not known to have died while listed."""
    if any(later.is_downloaded for later in record.revisions if later.url == record.newest_url):
        return True
    first = record.download
    if not first.ok or (first.url or record.source_url) != record.newest_url:
        return False
    if first.source == "local":  # an imported file may be from anywhere; an inherited upload was downloaded
        return record.item_has_document and record.archive.is_inherited
    return first.source != "wayback"  # Wayback is asked only after the portal has failed


def was_a_link(url: str) -> bool:
    """An earlier crawler made up addresses for the rows of another site, which had no links."""
    return bool(url) and "/assets/public/" not in url


def is_flood(events: int, department_size: int) -> bool:
    """So many events of one kind in one department are likelier the portal's fault than news."""
    return events > _MOST_EVENTS and events > department_size * _LARGEST_SHARE


class Claim(BaseModel):
    """What a crawl seems to show of one GR."""

    model_config = ConfigDict(extra="allow")

    kind: Kind
    department: str
    before: Values
    after: Values
    raised_in: int  # the latest monthly crawl that had begun; only a later one can agree
    seen_in: int = 0  # the latest monthly crawl that showed it
    status: Literal["new", "held", "accepted"] = "new"

    @property
    def new_sha256(self) -> str | None:
        """Of a file that was replaced at its address."""
        return self.after.get("sha256")


class Claims(BaseModel):
    """The open claims."""

    model_config = ConfigDict(extra="allow")

    format: Literal[1] = 1
    by_code: dict[str, list[Claim]] = Field(default_factory=dict)

    def of(self, key: str) -> list[Claim]:
        return list(self.by_code.get(key, ()))

    def each(self) -> Iterator[tuple[str, Claim]]:
        """Claims may be dropped while iterating."""
        return iter([(key, claim) for key, claims in self.by_code.items() for claim in claims])

    def add(self, key: str, claim: Claim) -> Claim:
        """Return the claim, or the open one that says the same."""
        for earlier in self.of(key):
            if (earlier.kind, earlier.after) == (claim.kind, claim.after):
                return earlier
        self.by_code.setdefault(key, []).append(claim)
        return claim

    def drop(self, key: str, claim: Claim) -> None:
        self.by_code[key].remove(claim)
        if not self.by_code[key]:
            del self.by_code[key]


class ChangeLog:
    """The events of an archive. Iterating gives them oldest first."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._events: list[Change] = []
        self._by_key: dict[str, list[Change]] = defaultdict(list)
        for path in year_files(folder):
            for change in _read(path):
                self.add(change)
        self._saved = len(self._events)

    def __iter__(self) -> Iterator[Change]:
        return iter(self._events)

    def history(self, key: str) -> list[Change]:
        if not self._events:
            return []
        return self._by_key.get(self._events[0].conventions.normal_key(key), [])

    def add(self, change: Change) -> None:
        self._events.append(change)
        self._by_key[change.key].append(change)

    def save(self) -> None:
        for year, events in groupby(self._events[self._saved :], key=lambda change: change.date.year):
            batch = list(events)
            path = self._folder / f"{year}.jsonl"
            earlier = path.read_bytes() if path.exists() else b""
            if earlier and not earlier.endswith(b"\n"):
                earlier += b"\n"
            lines = (json_line(change.model_dump(mode="json")).encode() + b"\n" for change in batch)
            write_if_changed(path, earlier + b"".join(lines))
            self._saved += len(batch)


def _read(path: Path) -> Iterator[Change]:
    def refuse(number: int, cause: str) -> None:
        raise WorkspaceError(
            f"{path}, line {number}, is not an event ({cause}). "
            "Correct the line, or restore the file from git."
        )

    return read_models(path, Change.model_validate_json, refuse)
