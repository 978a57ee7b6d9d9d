"""How a row is corrected when a copy of its PDF has moved, or is not where the row says."""

from collections.abc import Collection
from datetime import datetime

from gr_pipeline.domain.item import Item
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.transitions import changed, version_changed
from gr_pipeline.domain.versions import Version


def with_path(version: Version, path: str, at: datetime) -> GRInfo:
    """A version now lies at `path`. The Hub knows it only by its old path, until the next sync."""
    record = version.record
    if path == (record.lfs_path if version.is_first else version.pdf.path):
        return record
    if version.sha256 is None:
        return changed(record, at, lfs_path=path)
    unconfirmed = {"on_hub": None} if version.pdf.on_hub and path != version.recorded_path else {}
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
    return changed(
        record, at, download=record.download.with_changes(sha256=None, hash="", source=None, on_hub=None)
    )


def gone_from_hub(record: GRInfo, sha256: str, at: datetime) -> GRInfo:
    claimed = any(version.on_hub for version in record.versions if version.sha256 == sha256)
    return version_changed(record, sha256, at, on_hub=None) if claimed else record


def gone_from_item(record: GRInfo, item: Item | None, lost: Collection[str | None], at: datetime) -> GRInfo:
    """Stop claiming the versions with these hashes, or the whole item, so that weekly uploads them."""
    archive = record.archive.with_changes(
        files=tuple(file for file in record.archive.files if item and file.sha256 not in lost),
        has_document=bool(item) and record.item_has_document and record.download.sha256 not in lost,
        wayback_url=item.wayback_url if item else "",
        fault=None,
        refusals=0,
        wait_until=None,
    )
    if item is None:
        archive = archive.with_changes(status="failed", error="item_missing: an audit found no such item")
    return changed(record, at, archive=archive)
