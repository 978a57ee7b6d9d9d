"""How a row changes when a copy of its PDF is verified, has moved, or is not where the row says."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from gr_pipeline.domain.item import Item
from gr_pipeline.domain.record import MAX_ATTEMPTS, GRInfo
from gr_pipeline.domain.transitions import NO_COPIES, changed, version_changed
from gr_pipeline.domain.versions import Holder, Version, captured_version, version_with

_DAY_FIELDS = {
    "hub": "hub_verified_on",
    "archive.org": "archive_verified_on",
    "wayback": "wayback_verified_on",
}


def with_path(version: Version, path: str, at: datetime) -> GRInfo:
    """A version now lies at `path`. The Hub knows it only by its old path, until the next sync."""
    record = version.record
    if path == (record.lfs_path if version.is_first else version.pdf.path):
        return record
    if version.sha256 is None:
        return changed(record, at, lfs_path=path)
    has_moved = version.pdf.on_hub and not version.pdf.hub_path and path != version.recorded_path
    unconfirmed = {"on_hub": None, "hub_verified_on": None} if has_moved else {}
    return version_changed(record, version.sha256, at, path=path, **unconfirmed)


def without_path(record: GRInfo, at: datetime) -> GRInfo:
    """No local file. The row keeps its hashes, and in `download.path` its place on the Hub."""
    return changed(record, at, lfs_path=None) if record.lfs_path else record


def is_outranked_by_item(record: GRInfo, sha256: str | None) -> bool:
    """An inherited item was filled from the portal, and an imported file may be from anywhere."""
    pdf = record.download
    return pdf.sha256 == sha256 and pdf.source in ("local", "hub") and record.archive.has_document is None


def without_hashes(record: GRInfo, at: datetime) -> GRInfo:
    """The row forgets its hashes, and learns them again from the next copy that is fetched."""
    pdf = record.download.with_changes(sha256=None, hash="", source=None, retracted_at=at, **NO_COPIES)
    return changed(record, at, download=pdf)


def verified(record: GRInfo, sha256: str, holder: Holder, at: datetime) -> GRInfo:
    """A holder has shown the checksum of these bytes."""
    fields: dict[str, Any] = {_DAY_FIELDS[holder]: record.conventions.date_of(at)}
    version = version_with(record, sha256)
    if version is None or version.verified.get(holder) == record.conventions.date_of(at):
        return record
    return version_changed(record, sha256, at, **fields | ({"on_hub": True} if holder == "hub" else {}))


def audited(record: GRInfo, at: datetime) -> GRInfo:
    return changed(
        record, at, download=record.download.with_changes(audited_on=record.conventions.date_of(at))
    )


def gone_from_hub(record: GRInfo, sha256: str, at: datetime) -> GRInfo:
    claimed = any(
        version.on_hub or version.hub_path for version in record.versions if version.sha256 == sha256
    )
    forgotten = dict.fromkeys(("on_hub", "hub_path", "hub_verified_on"))
    return version_changed(record, sha256, at, **forgotten) if claimed else record


def gone_from_wayback(version: Version, at: datetime, *, has_other_bytes: bool) -> GRInfo:
    """Stop claiming a capture, so that it is asked for again. After other bytes twice, that is given up."""
    before, record = version.capture, version.record
    mismatches = (before.mismatches or 0) + has_other_bytes
    after = before.with_changes(
        **dict.fromkeys(("url", "content_url", "archive_time", "archive_sha1"), ""),
        status="failed",
        error=f"{'capture_mismatch' if has_other_bytes else 'capture_missing'}: {before.url}",
        fault="record" if mismatches >= MAX_ATTEMPTS else None,
        refusals=mismatches,
        mismatches=mismatches,
        revisions_tried=len(record.revisions),
        retracted_at=at,
    )
    if version.sha256:
        own = {} if version.owns_row_capture else {"capture": after}
        record = version_changed(record, version.sha256, at, wayback_verified_on=None, **own)
    if not version.owns_row_capture:
        return record
    # The item goes on naming the old link until there is a new one.
    named = {"wayback_url": before.url} if record.item_names_capture else {}
    counts = record.attempt_counts.with_changes(
        wayback=min(MAX_ATTEMPTS, max(mismatches, record.attempts("wayback")))
    )
    record = changed(
        record, at, wayback=after, archive=record.archive.with_changes(**named), attempt_counts=counts
    )
    # Without a capture, the row's `wayback` is about the newest version, and must not hide that one's own.
    newest = captured_version(record)
    if version.sha256 and newest.number != version.number and newest.pdf.capture and newest.pdf.capture.ok:
        record = changed(record, at, wayback=newest.pdf.capture)
        return version_changed(record, version.sha256, at, capture=after)
    return record


def item_unreadable(record: GRInfo, at: datetime, lost: Collection[str | None] | None = None) -> GRInfo:
    """The copies in the item, or those with these hashes, no longer count as verified."""
    for version in record.versions:
        if version.sha256 and version.archive_verified_on and (lost is None or version.sha256 in lost):
            record = version_changed(record, version.sha256, at, archive_verified_on=None)
    return record


def gone_from_item(record: GRInfo, item: Item | None, lost: Collection[str | None], at: datetime) -> GRInfo:
    """Stop claiming the versions with these hashes, or the whole item, so that they are sent again."""
    archive = record.archive.with_changes(
        files=tuple(file for file in record.archive.files if item and file.sha256 not in lost),
        has_document=bool(item) and record.item_has_document and record.download.sha256 not in lost,
        wayback_url=item.wayback_url if item else "",
        fault=None,
        refusals=0,
        wait_until=None,
        retracted_at=at,
    )
    if item is None:
        archive = archive.with_changes(status="failed", error="item_missing: archive.org has no such item")
    return changed(item_unreadable(record, at, lost if item else None), at, archive=archive)
