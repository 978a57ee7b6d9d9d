"""The versions of a GR, one for each distinct PDF: where the row records their copies, and corrections."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from gr_pipeline.errors import Failure
from gr_pipeline.ledger import paths, transitions
from gr_pipeline.ledger.holders import ENTRY_OF, HOLDERS, HolderName
from gr_pipeline.ledger.record import MAX_ATTEMPTS, Download, GRInfo, ItemFile, Wayback
from gr_pipeline.ledger.source import plain_path
from gr_pipeline.ledger.transitions import NO_COPIES, after_failure, after_success, changed, version_changed

_NO_CAPTURE = Wayback()
_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Copy:
    """What a row says of one version at one holder."""

    is_claimed: bool
    place: str  # a path in the dataset, a file in the item, or a capture's link
    sent_at: datetime | None  # when this program last sent it, or fetched it for a sync
    verified_on: date | None  # the last day on which the holder showed our checksum

    @property
    def was_there(self) -> bool:
        """Whether it was verified or inherited. One that was only sent may never have arrived."""
        return self.is_claimed and bool(self.verified_on or not self.sent_at)


@dataclass(slots=True, eq=False)
class Version:
    """One PDF of a GR. The first is described in the row's `download`, and later ones in its `revisions`."""

    record: GRInfo
    number: int  # from 1; see also `unfetched_version`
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
        if self.is_first and self.record.lfs_path:
            return self.record.lfs_path
        if self.sha256 and self.pdf.path:
            return self.pdf.path
        return None

    @property
    def home_path(self) -> str:
        """Where it goes when it is fetched: where its bytes are recorded, else the canonical path."""
        if self.sha256 and self.recorded_path:
            return self.recorded_path
        return paths.pdf_path(self.record)

    @property
    def hub_path(self) -> str:
        return self.pdf.hub_path or self.home_path

    def copy(self, holder: HolderName) -> Copy:
        return _FIELDS[holder].read(self)

    def with_copy(self, holder: HolderName, place: str, at: datetime) -> GRInfo:
        """The row, once the holder has shown the checksum of these bytes at `place`."""
        day, known = self.record.conventions.date_of(at), self.copy(holder)
        if (known.verified_on, known.place) == (day, place):
            return self.record
        return _FIELDS[holder].verify(self, place, day, at)

    def without_copy(self, holder: HolderName, at: datetime, *, has_other_bytes: bool = False) -> GRInfo:
        """The row without its claim to a copy, which is then due again."""
        return _FIELDS[holder].withdraw(self, at, has_other_bytes)

    def with_capture(self, capture: Wayback, at: datetime) -> GRInfo:
        if self.owns_row_capture:
            return transitions.captured(self.record, capture, at)
        made = after_success(self.capture, at).with_changes(**capture.model_dump(exclude_unset=True))
        return self._with(at, capture=made)

    def with_failed_capture(self, failure: Failure, at: datetime) -> GRInfo:
        if self.owns_row_capture:
            return transitions.failed(self.record, "wayback", failure, at)
        return self._with(at, capture=after_failure(self.capture, failure, self.capture.refusals or 0, at))

    def _with(self, at: datetime, **fields: Any) -> GRInfo:
        return version_changed(self.record, self.sha256 or "", at, **fields)

    @property
    def claimed(self) -> list[HolderName]:
        """The holders that the row says have a copy, verified or not."""
        return [holder for holder in HOLDERS if _FIELDS[holder].is_claimed(self)]

    @property
    def is_in_item(self) -> bool:
        """Whether the row says that its item holds it. An inherited row lists no files, but has the first."""
        held = [file.sha256 for file in self.record.archive.files]
        if self.is_first and not (held and self.sha256):
            return self.record.item_has_document
        return self.sha256 in held

    @property
    def owns_row_capture(self) -> bool:
        """Whether the row's `wayback` describes this version."""
        return self.number == captured_version(self.record).number

    @property
    def capture(self) -> Wayback:
        """Its capture, or the last failure to get one."""
        if self.owns_row_capture:
            return self.record.wayback
        return self.pdf.capture or _NO_CAPTURE

    @property
    def verified(self) -> dict[HolderName, date]:
        """The copies whose holder has shown our checksum, each with the last day on which it did."""
        days = {holder: getattr(self.pdf, entry.proof) for holder, entry in ENTRY_OF.items()}
        return {holder: day for holder, day in days.items() if day}

    @property
    def item_file_name(self) -> str:
        named = (file.name for file in self.record.archive.files if file.sha256 == self.sha256)
        return next(named, None) or paths.document_name(self.record, self.pdf.path)


class _InDataset:
    """The version's `on_hub`, `hub_path` and `hub_verified_on`. A sync records no claim; a check does."""

    def is_claimed(self, version: Version) -> bool:
        return bool(version.pdf.on_hub)

    def read(self, version: Version) -> Copy:
        pdf = version.pdf
        return Copy(self.is_claimed(version), version.hub_path, pdf.tried_at, pdf.hub_verified_on)

    def verify(self, version: Version, place: str, day: date, at: datetime) -> GRInfo:
        fields: dict[str, Any] = {"on_hub": True, "hub_verified_on": day}
        if place != version.hub_path:
            fields["hub_path"] = place
        return version._with(at, **fields)

    def withdraw(self, version: Version, at: datetime, _has_other_bytes: bool) -> GRInfo:
        if not (version.pdf.on_hub or version.pdf.hub_path):
            return version.record
        return version._with(at, on_hub=None, hub_path=None, hub_verified_on=None)


class _InItem:
    """The row's `archive.files`, and the version's `archive_verified_on`."""

    def is_claimed(self, version: Version) -> bool:
        return version.is_in_item

    def read(self, version: Version) -> Copy:
        archive = version.record.archive
        sent_at = None if archive.is_inherited else archive.tried_at  # such an item gets only links
        return Copy(version.is_in_item, version.item_file_name, sent_at, version.pdf.archive_verified_on)

    def verify(self, version: Version, place: str, day: date, at: datetime) -> GRInfo:
        record = version._with(at, archive_verified_on=day)
        if place == version.item_file_name:
            return record
        others = [file for file in record.archive.files if file.sha256 != version.sha256]
        files = [*others, ItemFile(name=place, sha256=version.sha256 or "")]
        return record.with_changes(archive=record.archive.with_changes(files=files))

    def withdraw(self, version: Version, at: datetime, _has_other_bytes: bool) -> GRInfo:
        record = version.record
        if version.pdf.archive_verified_on:
            record = version._with(at, archive_verified_on=None)
        archive = record.archive.with_changes(
            files=[file for file in record.archive.files if file.sha256 != version.sha256],
            has_document=record.item_has_document and not version.is_first,
            fault=None,
            refusals=0,
            wait_until=None,
            retracted_at=at,
        )
        return changed(record, at, archive=archive)


class _InWayback:
    """The row's `wayback` or the version's own `capture`, and its `wayback_verified_on`."""

    def is_claimed(self, version: Version) -> bool:
        return version.capture.ok

    def read(self, version: Version) -> Copy:
        capture = version.capture
        return Copy(capture.ok, capture.url, capture.tried_at, version.pdf.wayback_verified_on)

    def verify(self, version: Version, _place: str, day: date, at: datetime) -> GRInfo:
        return version._with(at, wayback_verified_on=day)

    def withdraw(self, version: Version, at: datetime, has_other_bytes: bool) -> GRInfo:
        """After other bytes twice, the capture is given up."""
        before, record = version.capture, version.record
        mismatches = (before.mismatches or 0) + has_other_bytes
        after = before.with_changes(
            **dict.fromkeys(("url", "content_url", "archive_time", "archive_sha1"), ""),
            status="failed",
            error=f"capture_missing: {before.url}",
            fault="record" if mismatches >= MAX_ATTEMPTS else None,
            refusals=mismatches,
            mismatches=mismatches,
            revisions_tried=len(record.revisions),
            retracted_at=at,
        )
        if has_other_bytes:
            after = after.with_changes(
                error=f"capture_mismatch: {before.url}", other_captures=(*before.other_captures, before.url)
            )
        if not version.owns_row_capture:
            return version._with(at, wayback_verified_on=None, capture=after)
        if version.sha256:
            record = version._with(at, wayback_verified_on=None)
        archive = record.archive
        if record.item_names_capture:  # the item goes on naming the old link until there is a new one
            archive = archive.with_changes(wayback_url=before.url)
        attempts = min(MAX_ATTEMPTS, max(mismatches, record.attempts("wayback")))
        counts = record.attempt_counts.with_changes(wayback=attempts)
        record = changed(record, at, wayback=after, archive=archive, attempt_counts=counts)
        # Without a capture, the row's `wayback` is about the newest version, and must not hide that one's.
        newest = captured_version(record)
        own = newest.pdf.capture
        if version.sha256 and newest.number != version.number and own and own.ok:
            return version_changed(changed(record, at, wayback=own), version.sha256, at, capture=after)
        return record


_FIELDS: dict[HolderName, _InDataset | _InItem | _InWayback] = {
    "hub": _InDataset(),
    "archive.org": _InItem(),
    "wayback": _InWayback(),
}


def without_item(record: GRInfo, at: datetime) -> GRInfo:
    """The row, once archive.org has no such item."""
    for number in range(len(wanted_versions(record))):
        record = wanted_versions(record)[number].without_copy("archive.org", at)
    error = "item_missing: archive.org has no such item"
    archive = record.archive.with_changes(status="failed", error=error, files=(), wayback_url="")
    return changed(record, at, archive=archive)


def with_unreadable_item(record: GRInfo, at: datetime) -> GRInfo:
    """Nothing can be sent to an item that archive.org has withdrawn, and its copies are not verified."""
    for version in record.versions:
        if version.sha256 and version.archive_verified_on:
            record = version_changed(record, version.sha256, at, archive_verified_on=None)
    return record


def first_version(record: GRInfo) -> Version:
    return Version(record, 1, record.download)


def unfetched_version(record: GRInfo, url: str) -> Version:
    """Stands for whatever an address gives now, which may or may not be a known version."""
    return Version(record, 0, Download(url=url))


def wanted_versions(record: GRInfo) -> list[Version]:
    """Every PDF that a complete mirror holds of a GR, the first even if nobody has downloaded it yet."""
    versions = [Version(record, 1, record.download)]
    if record.revisions:
        later = [pdf for pdf in record.versions if pdf is not record.download]
        versions += [Version(record, number, pdf) for number, pdf in enumerate(later, start=2)]
    return versions


def versions_of(record: GRInfo) -> list[Version]:
    """Those that have been downloaded."""
    return [version for version in wanted_versions(record) if version.pdf.ok]


def version_with(record: GRInfo, sha256: str | None) -> Version | None:
    return next((version for version in versions_of(record) if sha256 and version.sha256 == sha256), None)


def current_version(version: Version, record: GRInfo) -> Version | None:
    """The same version in a later state of its row, or None if the row has given those bytes up."""
    if version.sha256:
        return version_with(record, version.sha256)
    return first_version(record)


def newest_version(record: GRInfo) -> Version | None:
    """The version that the GR's newest address gives, if that has been fetched."""
    return _last_from(record, plain_path(record.newest_url), None)


def captured_version(record: GRInfo) -> Version:
    """The version that the row's `wayback` is about.

    It is known by its digest or by a past check. Only without them does the time decide, since a clock may
    have been wrong.
    """
    if not record.revisions:
        return first_version(record)
    capture, address = record.wayback, plain_path(record.wayback.url)
    if not capture.ok:
        return newest_version(record) or first_version(record)
    versions = versions_of(record)
    for version in versions:
        if capture.archive_sha1 and version.pdf.hash == capture.archive_sha1:
            return version
    for version in versions:
        has_its_own = version.pdf.capture and version.pdf.capture.ok
        if version.pdf.wayback_verified_on and address.endswith(plain_path(version.url)) and not has_its_own:
            return version
    return _last_from(record, address, capture.tried_at or _LONG_AGO) or first_version(record)


def _last_from(record: GRInfo, address: str, before: datetime | None) -> Version | None:
    """Of the PDFs that were fetched from an address, the last one `before` a time, or else the earliest."""
    fetched = [
        (first_version(record).url, record.download),
        *((it.url, it.download) for it in record.revisions),
    ]
    pdfs = [pdf for url, pdf in fetched if pdf and pdf.ok and address.endswith(plain_path(url))]
    if not pdfs:
        return None
    earlier = [pdf for pdf in pdfs if not before or (pdf.tried_at or _LONG_AGO) <= before]
    chosen = earlier[-1] if earlier else pdfs[0]
    return version_with(record, chosen.sha256) or first_version(record)


def verified_copies(record: GRInfo, wanted: Collection[HolderName] = HOLDERS) -> int:
    """How many of the `wanted` copies are verified, for the GR's version that has the fewest."""
    return min(len(version.verified.keys() & wanted) for version in wanted_versions(record))


def with_path(version: Version, path: str, at: datetime) -> GRInfo:
    """A version now lies at `path`. The Hub knows it only by its old path, until the next sync."""
    record = version.record
    if path == (record.lfs_path if version.is_first else version.pdf.path):
        return record
    if version.sha256 is None:
        return changed(record, at, lfs_path=path)
    has_moved = version.pdf.on_hub and not version.pdf.hub_path and path != version.recorded_path
    if has_moved:
        return version_changed(record, version.sha256, at, path=path, on_hub=None, hub_verified_on=None)
    return version_changed(record, version.sha256, at, path=path)


def without_path(record: GRInfo, at: datetime) -> GRInfo:
    """No local file. The row keeps its hashes, and in `download.path` its place on the Hub."""
    if not record.lfs_path:
        return record
    return changed(record, at, lfs_path=None)


def is_outranked_by_item(record: GRInfo, sha256: str | None) -> bool:
    """An inherited item was filled from the portal, and an imported file may be from anywhere."""
    pdf = record.download
    return pdf.sha256 == sha256 and pdf.source in ("local", "hub") and record.archive.is_inherited


def without_hashes(record: GRInfo, at: datetime) -> GRInfo:
    """The row forgets its hashes, and learns them again from the next copy that is fetched."""
    pdf = record.download.with_changes(sha256=None, hash="", source=None, retracted_at=at, **NO_COPIES)
    return changed(record, at, download=pdf)


def audited(record: GRInfo, at: datetime) -> GRInfo:
    day = record.conventions.date_of(at)
    return changed(record, at, download=record.download.with_changes(audited_on=day))
