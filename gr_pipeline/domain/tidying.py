"""How `migrate` tidies each quirk of an inherited row."""

from collections.abc import Callable
from datetime import datetime

from gr_pipeline.domain.checks import ASSUMED_FAILURE, Quirk
from gr_pipeline.domain.keys import normal_key
from gr_pipeline.domain.places import pdf_path
from gr_pipeline.domain.record import GRInfo, Stage
from gr_pipeline.domain.transitions import changed


def tidied(record: GRInfo, quirks: list[Quirk], at: datetime) -> GRInfo:
    for quirk in quirks:
        record = REMEDIES[quirk](record)
    if record.download.sha256 is None:  # such a path names no file, only where one would go
        record = record.but(download=record.download.but(path=pdf_path(record)))
    return changed(record, at)


def _untried(record: GRInfo, *stages: Stage) -> GRInfo:
    for stage in stages:
        result = record.result(stage)
        if result.error == ASSUMED_FAILURE[stage] and not result.ok:
            record = record.but(
                **{stage: result.but(status="not_attempted", error="")},
                attempt_counts=record.attempt_counts.but(**{stage: 0}),
            )
    return record


def _download_failed(record: GRInfo) -> GRInfo:
    error = record.download.error or "never_downloaded"
    return record.but(download=record.download.but(status="failed", error=error, inherited_failure=True))


def _without_error_page(record: GRInfo) -> GRInfo:
    """The link stays in `archive.wayback_url` if the item names it, until a real capture replaces it."""
    wayback = record.wayback
    if record.item_names_capture:
        record = record.but(archive=record.archive.but(wayback_url=wayback.url))
    error = f"captured_http_{wayback.archive_status_code}: {wayback.url}"
    return record.but(
        wayback=wayback.but(status="failed", error=error, url="", content_url=""),
        attempt_counts=record.attempt_counts.but(wayback=1),
    )


def _without_borrowed_hash(record: GRInfo) -> GRInfo:
    size = None if record.download.size == record.wayback.archive_length else record.download.size
    return record.but(download=record.download.but(hash="", size=size))


REMEDIES: dict[Quirk, Callable[[GRInfo], GRInfo]] = {
    Quirk.LONG_DEPARTMENT_CODE: lambda record: record.but(department_code=record.department),
    Quirk.UNUSABLE_KEY: lambda record: record.but(unique_code=normal_key(record.unique_code)),
    Quirk.UNFINISHED_DOWNLOAD: _download_failed,
    Quirk.FAILED_WITHOUT_PDF: lambda record: _untried(record, "wayback", "archive"),
    Quirk.UNTRIED_CAPTURE: lambda record: _untried(record, "wayback"),
    Quirk.CAPTURED_ERROR_PAGE: _without_error_page,
    Quirk.BORROWED_HASH: _without_borrowed_hash,
}
