"""Copying a legacy row's download, capture and upload results into a record. No success is removed."""

from datetime import datetime
from typing import Any

from gr_pipeline.ledger import paths
from gr_pipeline.ledger.record import STAGES, GRInfo, Stage, State, Wayback
from gr_pipeline.ledger.transitions import changed
from gr_pipeline.legacy.rows import LegacyRow, Upload
from gr_pipeline.run.validate import ASSUMED_FAILURE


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
    if row.claimed_upload and (_has_no_result(record, "archive") or _has_only_a_placeholder(record)):
        record = _with_upload(record, row.claimed_upload, archive_url, at)
    if row.claimed_capture and _has_no_result(record, "wayback"):
        record = _with(record, "wayback", at, **row.claimed_capture.model_dump(exclude_unset=True))
    return record


def with_results_of(record: GRInfo, other: GRInfo, at: datetime) -> GRInfo:
    """Apply what another ledger's row of the same GR has achieved, and where it put the PDF."""
    for stage in STAGES:
        theirs = other.result(stage)
        if theirs.ok:
            is_news = _lacks_success(record, stage)
        else:
            is_news = _is_untried(record, stage) and not _has_no_result(other, stage)
        if is_news:
            record = _with_result_of(record, other, stage, at)
    if other.item_has_document and _has_only_a_placeholder(record):
        record = _with_result_of(record, other, "archive", at)
    if other.lfs_path and not (record.lfs_path or record.download.sha256):
        record = changed(record, at, lfs_path=other.lfs_path)
    return record


def _has_only_a_placeholder(record: GRInfo) -> bool:
    """mahgetNewGRs recorded an item without a document without asking archive.org, which may have the PDF."""
    return record.archive.ok and record.archive.has_document is None and not record.item_has_document


def _with_result_of(record: GRInfo, other: GRInfo, stage: Stage, at: datetime) -> GRInfo:
    theirs = other.result(stage)
    fields = theirs.model_dump(exclude_unset=True)
    if stage == "archive" and theirs.ok:  # an inherited row tells what its item has only by its state
        record = record.with_changes(state=other.state)
        fields["wayback_url"] = other.wayback.url if other.item_names_capture else ""
    result = type(theirs).model_validate(record.result(stage).model_dump(exclude_unset=True) | fields)
    attempts = max(record.attempts(stage), other.attempts(stage))
    counts = record.attempt_counts.with_changes(**{stage: attempts})
    return changed(record, at, **{stage: result}, attempt_counts=counts)


def _with_upload(record: GRInfo, upload: Upload, archive_url: str, at: datetime) -> GRInfo:
    """As in the inherited ledger, `has_document` stays unset: nobody has seen the item's files."""
    if upload.ok and _has_only_a_placeholder(record):
        record = record.with_changes(state=State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL)
    elif not _lacks_success(record, "archive") or not (upload.ok or _is_untried(record, "archive")):
        return record
    if not upload.ok:
        return _with(record, "archive", at, status="failed", error="upload_failed")
    identifier = record.archive.identifier or upload.identifier or paths.identifier(record)
    usual_name = f"/{identifier.removeprefix(record.conventions.item_prefix)}.pdf"
    names_other_file = upload.url.lower().endswith(".pdf") and not upload.url.endswith(usual_name)
    url = upload.url if names_other_file else paths.item_url(archive_url, identifier)
    fields = {"identifier": identifier, "url": url, "wayback_url": upload.wayback_url}
    return _with(_with_download(record, at), "archive", at, status="success", error="", **fields)


def _with_download(record: GRInfo, at: datetime) -> GRInfo:
    if not _lacks_success(record, "download"):
        return record
    return _with(record, "download", at, status="success", error="")


def _is_better(record: GRInfo, capture: Wayback) -> bool:
    if not capture.ok:
        return _is_untried(record, "wayback")
    if record.wayback.retracted_at:
        return False
    # Of two good captures, the one that the item names already saves a change to the item.
    return not record.wayback.ok or record.wayback.url != capture.url == record.archive.wayback_url


def _lacks_success(record: GRInfo, stage: Stage) -> bool:
    """A success that was withdrawn on evidence does not come back from an old file."""
    result = record.result(stage)
    return not (result.ok or result.retracted_at)


def _has_no_result(record: GRInfo, stage: Stage) -> bool:
    """The first ledger wrote a failure wherever its input showed no success."""
    result = record.result(stage)
    is_assumed = result.status == "failed" and result.error == ASSUMED_FAILURE.get(stage)
    return is_assumed or _is_untried(record, stage)


def _is_untried(record: GRInfo, stage: Stage) -> bool:
    return record.result(stage).status == "not_attempted"


def _with(record: GRInfo, stage: Stage, at: datetime, /, **fields: Any) -> GRInfo:
    """`tried_at` is left alone, since it is the time of one of our own tries."""
    counts = record.attempt_counts.with_changes(**{stage: record.attempts(stage) or 1})
    return changed(record, at, **{stage: record.result(stage).with_changes(**fields)}, attempt_counts=counts)
