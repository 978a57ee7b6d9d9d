"""Events in the public life of a GR. They may be quoted, so a false one is worse than a late one."""

import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from gr_pipeline.domain.conventions import Conventions, conventions_of
from gr_pipeline.domain.listing import same_title
from gr_pipeline.domain.record import GRInfo

Kind = Literal["withdrawn", "unlisted", "reappeared", "edited", "reuploaded"]
Values = dict[str, str | None]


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
    def conventions(self) -> Conventions:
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
        if change.kind in ("withdrawn", "unlisted", "reappeared"):
            return None if change.kind == "reappeared" else change.kind
    return None


def has_worked(record: GRInfo) -> bool:
    """Whether the GR's newest address once gave its PDF, and is not known to have died while listed."""
    if any(
        later.download and later.download.ok for later in record.revisions if later.url == record.newest_url
    ):
        return True
    first = record.download
    if not first.ok or (first.url or record.source_url) != record.newest_url:
        return False
    if first.source == "local":  # an imported file may be from anywhere; an inherited upload was downloaded
        return record.item_has_document and record.archive.has_document is None
    return first.source != "wayback"  # Wayback is asked only after the portal has failed


def was_a_link(url: str) -> bool:
    """An earlier crawler made up addresses for the rows of another site, which had no links."""
    return bool(url) and "/assets/public/" not in url
