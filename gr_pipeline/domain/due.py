"""What a row still needs, and whether a given run should do it. All of it is read from the row."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from gr_pipeline.domain.record import MAX_ATTEMPTS, Download, GRInfo, Stage
from gr_pipeline.domain.transitions import has_inherited_failure, refusals
from gr_pipeline.domain.versions import Version, versions_of

Mode = Literal["daily", "weekly", "monthly"]
Job = Literal["gr-site", "wayback", "archive"]

WAIT_FOR_WAYBACK = timedelta(days=3)
# Work on a row that has an item is never given up, only spaced out by the number of refusals.
RECHECK_WEEKS = (0, 0, 2, 4, 8, 16, 26)
_SCHEDULE_DRIFT = timedelta(days=1)  # a weekly run may start a little earlier than the last one


def unsent_versions(record: GRInfo) -> list[Version]:
    """The downloaded PDFs that the archive.org item is not known to hold."""
    return [version for version in versions_of(record) if not version.is_in_item]


def unfetched_urls(record: GRInfo) -> list[str]:
    """The later addresses that are still worth asking, newest first. A superseded one may still work."""
    tries = ((revision.url, revision.download or Download()) for revision in reversed(record.revisions))
    return [
        url
        for url, tried in tries
        if url != record.download.url and not tried.ok and (tried.refusals or 0) < MAX_ATTEMPTS
    ]


def lacks_link(record: GRInfo) -> bool:
    return record.item_has_document and record.wayback.ok and not record.item_names_capture


def has_attempts_left(record: GRInfo, stage: Stage) -> bool:
    if record.archive.ok and stage != "wayback":
        return True
    return min(refusals(record, stage), record.attempts(stage)) < MAX_ATTEMPTS


@dataclass(frozen=True)
class Due:
    """The work of one run. Daily takes what it has not tried yet; weekly, all that is unfinished."""

    mode: Mode
    now: datetime
    include_inherited: bool = False

    def download(self, record: GRInfo) -> bool:
        return not record.download.ok and self._may_try(record, "download")

    def revision(self, record: GRInfo) -> bool:
        return self.mode == "weekly" and record.download.ok and bool(unfetched_urls(record))

    def capture(self, record: GRInfo) -> bool:
        return record.download.ok and not record.wayback.ok and self._may_try(record, "wayback")

    def upload(self, record: GRInfo) -> bool:
        return (
            bool(unsent_versions(record))
            and not self._waits_for_wayback(record)
            and self._may_try(record, "archive")
        )

    def placeholder(self, record: GRInfo) -> bool:
        """Whether the row should get a metadata-only item."""
        if record.download.ok or record.archive.ok:
            return False
        if has_inherited_failure(record):
            # The predecessor spent these rows' archive attempts without a document to send.
            never_tried = record.archive.tried_at is None and self.mode == "weekly"
            return self.include_inherited and (never_tried or self._may_try(record, "archive"))
        return refusals(record, "download") > 0 and self._may_try(record, "archive")

    def link(self, record: GRInfo) -> bool:
        return lacks_link(record) and self._may_try(record, "archive")

    def _waits_for_wayback(self, record: GRInfo) -> bool:
        if record.wayback.status != "not_attempted" or record.archive.ok:
            return False
        return self.now - (record.download.tried_at or record.created_at_utc) < WAIT_FOR_WAYBACK

    def _may_try(self, record: GRInfo, stage: Stage) -> bool:
        result = record.result(stage)
        if result.wait_until and self.now < result.wait_until:
            return False
        if self.mode == "daily":
            return record.first_seen_run_type == "daily" and result.status == "not_attempted"
        if record.archive.ok and stage != "wayback" and result.fault == "record" and result.tried_at:
            weeks = RECHECK_WEEKS[min(refusals(record, stage), len(RECHECK_WEEKS) - 1)]
            return self.now >= result.tried_at + timedelta(weeks=weeks) - _SCHEDULE_DRIFT
        return has_attempts_left(record, stage)


def urgency(record: GRInfo, stage: Stage) -> tuple[float, date]:
    """Highest for never-tried rows, by date; then the least recently tried, so none can block a queue."""
    result = record.result(stage)
    tried = result.tried_at or result.wait_until
    if tried is None and result.status != "not_attempted":
        tried = record.created_at_utc
    return -tried.timestamp() if tried else 0.0, record.gr_date or date.min


def _is_unfinished(record: GRInfo) -> bool:
    return bool(record.revisions) or not (
        record.download.ok
        and record.item_has_document
        and record.item_names_capture
        and not (record.archive.files and unsent_versions(record))
    )


def _is_new_to_a_stage(record: GRInfo) -> bool:
    return record.first_seen_run_type == "daily" and "not_attempted" in (
        record.download.status,
        record.wayback.status,
        record.archive.status,
    )


def _is_unconfirmed_on_hub(record: GRInfo) -> bool:
    if record.download.sha256 is None and not record.revisions:
        return False
    return any(version.sha256 and not version.on_hub for version in record.versions)


# Cheap supersets of what is due. The ledger notes them as it opens, so no stage reads it whole again.
SHORTLISTS: dict[str, Callable[[GRInfo], bool]] = {
    "daily": _is_new_to_a_stage,
    "weekly": _is_unfinished,
    "hub": _is_unconfirmed_on_hub,
}
