"""Tidying the quirks of the inherited ledger. Every row and stored identifier is kept."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from gr_pipeline.context import Context
from gr_pipeline.ledger.checks import ASSUMED_FAILURE, Quirk, quirks
from gr_pipeline.ledger.paths import pdf_path
from gr_pipeline.ledger.record import GRInfo, Stage
from gr_pipeline.ledger.transitions import changed
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session


def tidied(record: GRInfo, quirks: list[Quirk], at: datetime) -> GRInfo:
    was_captured = record.wayback.ok
    for quirk in quirks:
        record = REMEDIES[quirk](record)
    if was_captured and not record.wayback.ok:
        record = record.with_changes(wayback=record.wayback.with_changes(retracted_at=at))
    if record.download.sha256 is None:  # such a path names no file, only where one would go
        record = record.with_changes(download=record.download.with_changes(path=pdf_path(record)))
    return changed(record, at)


def _untried(record: GRInfo, *stages: Stage) -> GRInfo:
    for stage in stages:
        result = record.result(stage)
        if result.error == ASSUMED_FAILURE[stage] and not result.ok:
            record = record.with_changes(
                **{stage: result.with_changes(status="not_attempted", error="")},
                attempt_counts=record.attempt_counts.with_changes(**{stage: 0}),
            )
    return record


def _download_failed(record: GRInfo) -> GRInfo:
    error = record.download.error or "never_downloaded"
    return record.with_changes(
        download=record.download.with_changes(status="failed", error=error, inherited_failure=True)
    )


def _without_error_page(record: GRInfo) -> GRInfo:
    """The link stays in `archive.wayback_url` if the item names it, until a real capture replaces it."""
    wayback = record.wayback
    if record.item_names_capture:
        record = record.with_changes(archive=record.archive.with_changes(wayback_url=wayback.url))
    error = f"captured_http_{wayback.archive_status_code}: {wayback.url}"
    return record.with_changes(
        wayback=wayback.with_changes(status="failed", error=error, url="", content_url=""),
        attempt_counts=record.attempt_counts.with_changes(wayback=1),
    )


def _without_borrowed_hash(record: GRInfo) -> GRInfo:
    download = record.download.with_changes(hash="")
    if download.size == record.wayback.archive_length:
        download = download.with_changes(size=None)
    return record.with_changes(download=download)


REMEDIES: dict[Quirk, Callable[[GRInfo], GRInfo]] = {
    Quirk.LONG_DEPARTMENT_CODE: lambda record: record.with_changes(department_code=record.department),
    Quirk.UNUSABLE_KEY: lambda record: record.with_changes(unique_code=record.key),
    Quirk.UNFINISHED_DOWNLOAD: _download_failed,
    Quirk.FAILED_WITHOUT_PDF: lambda record: _untried(record, "wayback", "archive"),
    Quirk.UNTRIED_CAPTURE: lambda record: _untried(record, "wayback"),
    Quirk.CAPTURED_ERROR_PAGE: _without_error_page,
    Quirk.BORROWED_HASH: _without_borrowed_hash,
}


@dataclass(frozen=True)
class Migrate:
    """Brings inherited rows into today's form."""

    context: Context

    def run(self, *, dry_run: bool = False) -> Result:
        self.context.workspace.check_is_inherited("migrate")
        with open_session(self.context, "migrate", dry_run=dry_run) as session:
            session.result.start_counting("scanned", "changed", "unchanged", *map(str, REMEDIES))
            session.result.tables["renamed"] = []
            for record in session.ledger:
                session.result.count("scanned")
                session.result.count("changed" if _tidy(session, record) else "unchanged")
                session.checkpoint()
            session.refresh_status()
        return session.result


def _tidy(session: Session, record: GRInfo) -> bool:
    found = [quirk for quirk in quirks(record) if quirk in REMEDIES]
    old_key, new_key = record.unique_code, record.key
    if new_key != old_key and new_key in session.ledger:
        found.remove(Quirk.UNUSABLE_KEY)
        session.result.warn(
            f"{old_key!r} keeps its key, since another row has {new_key}. Compare the two rows."
        )
    for quirk in found:
        session.result.count(str(quirk))
    if Quirk.UNUSABLE_KEY in found:
        session.ledger.rename(old_key, tidied(record, found, session.now()))
        session.result.tables["renamed"].append({"old_key": old_key, "new_key": new_key})
    elif found:
        session.ledger.put(tidied(record, found, session.now()))
    return bool(found)
