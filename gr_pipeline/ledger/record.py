"""One row of the ledger."""

from collections.abc import Callable
from datetime import date
from enum import StrEnum
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AwareDatetime, BaseModel, ConfigDict, StringConstraints, TypeAdapter, field_validator

from gr_pipeline.ledger.holders import HolderName
from gr_pipeline.ledger.source import Source, conventions_of
from gr_pipeline.values import json_line

MAX_ATTEMPTS = 2
UNKNOWN_PARTITION = "unknown"

Stage = Literal["download", "wayback", "archive"]
STAGES: tuple[Stage, ...] = get_args(Stage)
# "attempted" is inherited: a download that was tried and is not known to have worked.
StageStatus = Literal["not_attempted", "attempted", "failed", "success"]
Place = Literal["local", "portal", HolderName]
RunType = Literal["daily", "monthly"]
Trimmed = Annotated[str, StringConstraints(strip_whitespace=True)]
FileType = Annotated[str, StringConstraints(pattern=r"^[a-z0-9]{1,8}$")]


class State(StrEnum):
    """How far a GR has come. It follows from the results of its three stages."""

    FETCHED = "FETCHED"
    DOWNLOAD_SUCCESS = "DOWNLOAD_SUCCESS"
    DOWNLOAD_FAILED = "DOWNLOAD_FAILED"
    WAYBACK_UPLOADED = "WAYBACK_UPLOADED"
    WAYBACK_UPLOAD_FAILED = "WAYBACK_UPLOAD_FAILED"
    ARCHIVE_UPLOADED_WITH_WAYBACK_URL = "ARCHIVE_UPLOADED_WITH_WAYBACK_URL"
    ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL = "ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL"
    ARCHIVE_UPLOADED_WITHOUT_DOCUMENT = "ARCHIVE_UPLOADED_WITHOUT_DOCUMENT"


class LedgerModel(BaseModel):
    """A row or a part of one. It is immutable, and keeps the stored fields that it does not know."""

    model_config = ConfigDict(extra="allow", frozen=True, cache_strings="keys")

    def with_changes(self, **changes: Any) -> Self:
        """A copy with other values. An unknown field or a wrong value raises `ValueError`."""
        return self.model_copy(update={name: _checker(type(self), name)(it) for name, it in changes.items()})


@cache
def _checker(model: type[BaseModel], name: str) -> Callable[[object], object]:
    if name not in model.model_fields:
        raise ValueError(f"{model.__name__} has no field {name}")
    return TypeAdapter(model.model_fields[name].rebuild_annotation()).validate_python


class StageResult(LedgerModel):
    """How one stage last went for a row."""

    status: StageStatus = "not_attempted"
    error: str = ""
    tried_at: AwareDatetime | None = None
    fault: Literal["record", "service"] | None = None  # of the last try
    refusals: int | None = None  # failures by the record's own fault since the stage had new work
    revisions_tried: int | None = None  # how many the row had at the last failure
    wait_until: AwareDatetime | None = None
    retracted_at: AwareDatetime | None = None  # when a success was last withdrawn, on evidence

    @property
    def ok(self) -> bool:
        return self.status == "success"

    @property
    def error_code(self) -> str:
        """The failure's short name, such as http_404, which `error` begins with."""
        return self.error.partition(":")[0]


class Wayback(StageResult):
    """A capture in the Wayback Machine, or the failure to get one."""

    url: Trimmed = ""
    content_url: Trimmed = ""
    archive_time: str = ""
    archive_sha1: str = ""
    archive_length: int | None = None
    archive_mimetype: str = ""
    archive_status_code: str = ""
    mismatches: int | None = None  # captures that turned out to hold other bytes
    other_captures: tuple[str, ...] = ()  # their links, since they may be of an earlier version


class Download(StageResult):
    """The download of one PDF, and what is known of its bytes."""

    path: Trimmed = ""
    hash: Trimmed = ""  # base32 SHA-1, as Wayback reports it
    size: int | None = None
    sha256: Trimmed | None = None  # without it, `hash` and `size` cannot verify a file
    source: Place | None = None
    url: str | None = None  # the portal's address that these bytes stand for
    etag: str | None = None
    last_modified: str | None = None
    on_hub: bool | None = None  # the dataset was seen to hold these bytes
    # The last day on which each holder showed the checksum of these bytes.
    hub_verified_on: date | None = None
    archive_verified_on: date | None = None
    wayback_verified_on: date | None = None
    audited_on: date | None = None  # when an audit last checked a copy that no checksum could verify
    hub_path: str | None = None  # where the dataset has these bytes, if that is not `path`
    capture: Wayback | None = None  # of these bytes, where the row's `wayback` shows another version
    listed_kb: float | None = None  # the listing's size for these bytes, where it is not their true size
    inherited_failure: bool | None = None
    lost_sha256: tuple[str, ...] = ()  # bytes that were recorded and could later be found nowhere


class ItemFile(LedgerModel):
    """A file in the row's archive.org item, and the SHA-256 of its bytes."""

    name: str
    sha256: str


class Archive(StageResult):
    """The row's archive.org item."""

    identifier: Trimmed = ""
    url: Trimmed = ""
    has_document: bool | None = None  # inherited rows say this only through their state
    wayback_url: str | None = None  # the link that the item names; likewise
    files: tuple[ItemFile, ...] = ()

    @property
    def is_inherited(self) -> bool:
        """Whether this program has never recorded what the item holds."""
        return self.has_document is None


class AttemptCounts(LedgerModel):
    """The attempts that each stage has spent on a row."""

    download: int
    wayback: int
    archive: int


class Revision(LedgerModel):
    """A later address of the same GR, and what was found there."""

    url: str
    seen_on: date
    alongside: bool | None = None  # it was listed together with `source_url`, and does not replace it
    download: Download | None = None

    @property
    def is_downloaded(self) -> bool:
        return self.download is not None and self.download.ok


class GRInfo(LedgerModel):
    """One GR: a row of the ledger."""

    unique_code: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    title: str
    department_name: str
    department_code: Trimmed
    gr_date: date | None
    source_url: Trimmed
    lfs_path: Trimmed | None
    state: State
    attempt_counts: AttemptCounts
    download: Download
    wayback: Wayback
    archive: Archive
    first_seen_crawl_date: date
    last_seen_crawl_date: date
    first_seen_run_type: RunType
    created_at_utc: AwareDatetime
    updated_at_utc: AwareDatetime
    revisions: tuple[Revision, ...] = ()
    retracted_urls: tuple[str, ...] = ()  # revisions that a later crawl showed to be the source's mistake
    source: str | None = None  # Maharashtra's rows lack this field and the next
    file_type: FileType | None = None  # of its newest file
    licence: str | None = None  # as last listed, where each file has its own; "" if the source states none

    @field_validator("gr_date", mode="before")
    @classmethod
    def _blank_is_unknown(cls, value: object) -> object:
        return value or None

    @property
    def partition(self) -> str:
        """The name of the ledger file that holds this row, without `.jsonl`."""
        return f"{self.gr_date.year:04}" if self.gr_date else UNKNOWN_PARTITION

    @property
    def conventions(self) -> Source:
        return conventions_of(self.source)

    @property
    def ending(self) -> str:
        return self.file_type or "pdf"

    @property
    def has_no_file(self) -> bool:
        """Whether its source lists it without one. A GR without a link is a fault of the portal instead."""
        return self.source is not None and self.file_type is None

    @property
    def key(self) -> str:
        """`unique_code` in the form that is safe as a file name. A few inherited codes are not."""
        return self.conventions.normal_key(self.unique_code)

    @property
    def base_key(self) -> str:
        """The part of the key that other documents with the same listed code share."""
        return self.conventions.stored_base(self.unique_code)

    @property
    def department(self) -> str:
        """The department's short code, also where the row stores a long slug."""
        return self.conventions.department_code(self.department_code, self.department_name)

    def has_url(self, url: str) -> bool:
        address_of = self.conventions.address_of
        return url == self.source_url or address_of(url) in map(address_of, self.urls)

    @property
    def urls(self) -> list[str]:
        """Every address that the GR has had on the portal, oldest first."""
        return [self.source_url, *(revision.url for revision in self.revisions)]

    @property
    def newest_url(self) -> str:
        """Of addresses that are listed together, the one that gave the first PDF."""
        if not self.revisions:
            return self.source_url
        if self.revisions[-1].alongside:
            return self.download.url or self.source_url
        return self.revisions[-1].url

    @property
    def item_has_document(self) -> bool:
        archive = self.archive
        if archive.has_document is None:
            return archive.status == "success" and self.state is not State.ARCHIVE_UPLOADED_WITHOUT_DOCUMENT
        return archive.has_document

    @property
    def item_names_capture(self) -> bool:
        if self.wayback.status != "success":
            return False
        if self.archive.wayback_url is None:
            return self.state is State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL
        return self.archive.wayback_url == self.wayback.url

    @property
    def versions(self) -> list[Download]:
        """The distinct PDFs that have been downloaded for this GR, the first one first."""
        versions = [self.download] if self.download.ok else []
        for revision in self.revisions:
            later = revision.download
            if later and later.ok and all(later.sha256 != earlier.sha256 for earlier in versions):
                versions.append(later)
        return versions

    def result(self, stage: Stage) -> StageResult:
        result: StageResult = getattr(self, stage)
        return result

    def has_passed(self, stage: Stage) -> bool:
        """An item without the document does not count."""
        if stage == "archive":
            return self.item_has_document
        return self.result(stage).ok

    def attempts(self, stage: Stage) -> int:
        count: int = getattr(self.attempt_counts, stage)
        return count

    def to_line(self) -> bytes:
        """The row as the ledger stores it, without the line end."""
        return json_line(self.model_dump(mode="json", exclude_unset=True)).encode()
