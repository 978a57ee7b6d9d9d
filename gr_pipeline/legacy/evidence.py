"""Copying a legacy row's download, capture and upload results into a record. No success is removed."""

from datetime import datetime
from typing import Any

from gr_pipeline.domain import paths
from gr_pipeline.domain.record import GRInfo, Stage, Wayback
from gr_pipeline.domain.transitions import changed
from gr_pipeline.legacy.rows import LegacyRow, Upload


def with_reports(record: GRInfo, row: LegacyRow, archive_url: str, at: datetime) -> GRInfo:
    """Apply what a stage file says."""
    if row.upload:
        record = _with_upload(record, row.upload, archive_url, at)
    if row.capture and _is_better(record, row.capture):
        record = _with(record, "wayback", at, **row.capture.model_dump(exclude_unset=True))
    if row.downloaded:
        record = _with_download(record, at)
    elif row.downloaded is False and _is_untried(record, "download"):
        record = _with(
            record, "download", at, status="failed", error="download_failed", inherited_failure=True
        )
    return record


def with_claims(record: GRInfo, row: LegacyRow, archive_url: str, at: datetime) -> GRInfo:
    """Apply results that the row copied from another file, but only to stages that have no result yet."""
    if row.claimed_upload and _is_untried(record, "archive"):
        record = _with_upload(record, row.claimed_upload, archive_url, at)
    if row.claimed_capture and _is_untried(record, "wayback"):
        record = _with(record, "wayback", at, **row.claimed_capture.model_dump(exclude_unset=True))
    return record


def _with_upload(record: GRInfo, upload: Upload, archive_url: str, at: datetime) -> GRInfo:
    """As in the inherited ledger, `has_document` stays unset: nobody has seen the item's files."""
    if record.archive.ok or not (upload.ok or _is_untried(record, "archive")):
        return record
    if not upload.ok:
        return _with(record, "archive", at, status="failed", error="upload_failed")
    identifier = record.archive.identifier or upload.identifier or paths.identifier(record)
    usual_name = f"/{identifier.removeprefix(record.conventions.item_prefix)}.pdf"
    names_other_file = upload.url.lower().endswith(".pdf") and not upload.url.endswith(usual_name)
    url = upload.url if names_other_file else f"{archive_url}/details/{identifier}"
    fields = {"identifier": identifier, "url": url, "wayback_url": upload.wayback_url}
    return _with(_with_download(record, at), "archive", at, status="success", error="", **fields)


def _with_download(record: GRInfo, at: datetime) -> GRInfo:
    return record if record.download.ok else _with(record, "download", at, status="success", error="")


def _is_better(record: GRInfo, capture: Wayback) -> bool:
    if not capture.ok:
        return _is_untried(record, "wayback")
    # Of two good captures, the one that the item names already saves a change to the item.
    return not record.wayback.ok or record.wayback.url != capture.url == record.archive.wayback_url


def _is_untried(record: GRInfo, stage: Stage) -> bool:
    return record.result(stage).status == "not_attempted"


def _with(record: GRInfo, stage: Stage, at: datetime, /, **fields: Any) -> GRInfo:
    """`tried_at` is left alone, since it is the time of one of our own tries."""
    counts = record.attempt_counts.with_changes(**{stage: record.attempts(stage) or 1})
    return changed(record, at, **{stage: record.result(stage).with_changes(**fields)}, attempt_counts=counts)
