"""The versions of a GR: each distinct PDF that the source has given for it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Literal
from urllib.parse import quote

from gr_pipeline.domain import paths
from gr_pipeline.domain.conventions import Conventions
from gr_pipeline.domain.listing import plain_path
from gr_pipeline.domain.record import Download, GRInfo, Wayback

Holder = Literal["hub", "archive.org", "wayback"]
HOLDERS: tuple[Holder, ...] = ("hub", "archive.org", "wayback")
_NO_CAPTURE = Wayback()

_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(slots=True, eq=False)
class Version:
    """One PDF of a GR. The first is described in the row's `download`, and later ones in its `revisions`."""

    record: GRInfo
    number: int  # 0 for bytes that are still to be fetched and compared
    pdf: Download

    @property
    def is_first(self) -> bool:
        return self.number == 1

    @property
    def sha256(self) -> str | None:
        return self.pdf.sha256

    @property
    def url(self) -> str:
        """The source's address that gave these bytes."""
        return self.pdf.url or self.record.source_url

    @property
    def recorded_path(self) -> str | None:
        """Where the ledger says that it is kept. An inherited `download.path` names no real file."""
        own = self.pdf.path if self.sha256 else None
        return (self.is_first and self.record.lfs_path) or own or None

    @property
    def home_path(self) -> str:
        """Where it goes when it is fetched: where its bytes are recorded, else the canonical path."""
        return (self.sha256 and self.recorded_path) or paths.pdf_path(self.record)

    @property
    def hub_path(self) -> str:
        return self.pdf.hub_path or self.home_path

    @property
    def hub_candidates(self) -> list[str]:
        """Every path at which the dataset may have it."""
        own = [path for path in (self.recorded_path, self.home_path) if path]
        return list(dict.fromkeys([self.hub_path, *own, *map(paths.in_earlier_dataset, own)]))

    @property
    def claimed(self) -> list[Holder]:
        """The holders that the row says have a copy, verified or not."""
        claims = (self.pdf.on_hub, self.is_in_item, self.capture.ok)
        return [holder for holder, claim in zip(HOLDERS, claims, strict=True) if claim]

    @property
    def is_in_item(self) -> bool:
        """Whether the row says that its item holds it. An inherited row lists no files, but has the first."""
        held = [file.sha256 for file in self.record.archive.files]
        is_inherited = self.is_first and not (held and self.sha256)
        return self.record.item_has_document if is_inherited else self.sha256 in held

    @property
    def owns_row_capture(self) -> bool:
        """Whether the row's `wayback` describes this version."""
        return self.number == captured_version(self.record).number

    @property
    def capture(self) -> Wayback:
        """Its capture, or the last failure to get one."""
        return self.record.wayback if self.owns_row_capture else self.pdf.capture or _NO_CAPTURE

    @property
    def verified(self) -> dict[Holder, date]:
        """The copies whose holder has shown our checksum, each with the last day on which it did."""
        days = (self.pdf.hub_verified_on, self.pdf.archive_verified_on, self.pdf.wayback_verified_on)
        return {holder: day for holder, day in zip(HOLDERS, days, strict=True) if day}

    @property
    def item_file_name(self) -> str:
        named = (file.name for file in self.record.archive.files if file.sha256 == self.sha256)
        return next(named, None) or paths.document_name(self.record, self.pdf.path)

    def item_file_url(self, archive_url: str, rules: Conventions | None = None) -> str:
        identifier = paths.identifier(self.record, rules)
        return f"{archive_url}/download/{quote(identifier)}/{quote(self.item_file_name)}"


def first_version(record: GRInfo) -> Version:
    return Version(record, 1, record.download)


def wanted_versions(record: GRInfo) -> list[Version]:
    """Every PDF that a complete mirror holds of a GR, the first even if nobody has downloaded it yet."""
    later = record.versions[record.download.ok :] if record.revisions else ()
    return [Version(record, number, pdf) for number, pdf in enumerate((record.download, *later), start=1)]


def versions_of(record: GRInfo) -> list[Version]:
    """Those that have been downloaded."""
    return wanted_versions(record)[not record.download.ok :]


def version_with(record: GRInfo, sha256: str | None) -> Version | None:
    return next((version for version in versions_of(record) if sha256 and version.sha256 == sha256), None)


def newest_version(record: GRInfo) -> Version | None:
    """The version that the GR's newest address gives, if that has been fetched."""
    return _last_from(record, plain_path(record.newest_url), None)


def captured_version(record: GRInfo) -> Version:
    """The version that the row's `wayback` is about: known by its digest, else by its address and time."""
    capture, found = record.wayback, None
    if record.revisions and not capture.ok:
        found = newest_version(record)
    elif record.revisions:
        same = (
            it for it in versions_of(record) if capture.archive_sha1 and it.pdf.hash == capture.archive_sha1
        )
        found = next(same, None) or _last_from(record, plain_path(capture.url), capture.tried_at or _LONG_AGO)
    return found or first_version(record)


def _last_from(record: GRInfo, address: str, before: datetime | None) -> Version | None:
    """Of the PDFs that were fetched from an address, the last one `before` a time, or else the earliest."""
    fetched = [
        (first_version(record).url, record.download),
        *((it.url, it.download) for it in record.revisions),
    ]
    pdfs = [pdf for url, pdf in fetched if pdf and pdf.ok and address.endswith(plain_path(url))]
    earlier = [pdf for pdf in pdfs if not before or (pdf.tried_at or _LONG_AGO) <= before] or pdfs[:1]
    return (version_with(record, earlier[-1].sha256) or first_version(record)) if earlier else None


def verified_copies(record: GRInfo, wanted: Collection[Holder] = HOLDERS) -> int:
    """How many of the `wanted` copies are verified, for the GR's version that has the fewest."""
    return min(len(version.verified.keys() & wanted) for version in wanted_versions(record))
