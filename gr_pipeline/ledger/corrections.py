"""How a row changes when its PDF has moved on this machine, or an audit has looked at it."""

from datetime import datetime

from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.transitions import NO_COPIES, changed, version_changed
from gr_pipeline.ledger.versions import Version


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
