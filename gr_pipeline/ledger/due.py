"""What a row still needs, and whether a given run should do it. All of it is read from the row."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from gr_pipeline.ledger.holders import HOLDERS, HolderName
from gr_pipeline.ledger.record import MAX_ATTEMPTS, STAGES, Download, GRInfo, Stage, StageResult
from gr_pipeline.ledger.transitions import has_inherited_failure, has_new_address, refusals
from gr_pipeline.ledger.versions import Version, first_version, versions_of

Mode = Literal["daily", "weekly", "monthly", "backfill"]
Job = Literal["gr-site", "wayback", "archive"]

WAIT_FOR_WAYBACK = timedelta(days=3)
VERIFY_AGAIN_AFTER = timedelta(days=365)

RECENT = timedelta(days=14)
_LONGEST_WAIT = timedelta(days=2)  # one that is longer was stored by a wrong clock
# Work on a row that has an item is never given up, only spaced out by the number of refusals.
RECHECK_WEEKS = (0, 0, 2, 4, 8, 16, 26)
_SCHEDULE_DRIFT = timedelta(days=1)  # a weekly run may start a little earlier than the last one


def was_found_new(record: GRInfo) -> bool:
    """Whether a daily crawl found the GR, or any crawl did within 14 days of its date."""
    if record.first_seen_run_type == "daily":
        return True
    return record.gr_date is not None and abs(record.first_seen_crawl_date - record.gr_date) <= RECENT


def is_recent(record: GRInfo, now: datetime) -> bool:
    """A GR that was found new is recent for 14 days."""
    return now.date() - record.first_seen_crawl_date < RECENT and was_found_new(record)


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


def _is_never_given_up(record: GRInfo, stage: Stage) -> bool:
    return record.archive.ok and stage in ("download", "archive")


def has_attempts_left(record: GRInfo, stage: Stage) -> bool:
    if _is_never_given_up(record, stage):
        return True
    return min(refusals(record, stage), record.attempts(stage)) < MAX_ATTEMPTS


@dataclass(frozen=True)
class Due:
    """The work of one run. Daily takes what is new or recent; the other modes, all that is unfinished."""

    mode: Mode
    now: datetime
    include_inherited: bool = False
    wanted: tuple[HolderName, ...] = HOLDERS

    def is_recent(self, record: GRInfo) -> bool:
        return is_recent(record, self.now)

    def download(self, record: GRInfo) -> bool:
        return not (record.download.ok or record.has_no_file) and self.may_try(record, "download")

    def revision(self, record: GRInfo) -> bool:
        """Whether to fetch a later address. Until then, the row's capture cannot be verified."""
        urls = unfetched_urls(record)
        if not (urls and record.download.ok):
            return False
        if self.mode != "daily":
            return True
        refused = {it.url for it in record.revisions if it.download and it.download.fault == "record"}
        return self.has_news(record) and refused.isdisjoint(urls)

    def has_news(self, record: GRInfo) -> bool:
        """Whether the GR or its latest address is recent. Such a file may not stay until weekly runs."""
        if record.revisions and self.now.date() - record.revisions[-1].seen_on < RECENT:
            return True
        return is_recent(record, self.now)

    def fetch(self, record: GRInfo) -> bool:
        """Whether a PDF that has been downloaded at some time is not known to be in the dataset."""
        lacking = any("hub" not in version.verified for version in versions_of(record))
        return lacking and self.may_try(record, "download")

    def capture(self, record: GRInfo) -> bool:
        return bool(self.uncaptured(record))

    def uncaptured(self, record: GRInfo) -> list[Version]:
        """The versions that Wayback should be asked for."""
        return [it for it in versions_of(record) if not it.capture.ok and self._may_capture(it)]

    def upload(self, record: GRInfo) -> bool:
        return (
            bool(unsent_versions(record))
            and not self._waits_for_wayback(record)
            and self.may_try(record, "archive")
        )

    def placeholder(self, record: GRInfo) -> bool:
        """Whether the row should get a metadata-only item. It is permanent, so the PDF must be gone."""
        if record.download.ok or record.archive.ok:
            return False
        if has_inherited_failure(record):
            # The predecessor spent these rows' archive attempts without a document to send.
            never_tried = record.archive.tried_at is None and self.mode != "daily"
            return self.include_inherited and (never_tried or self.may_try(record, "archive"))
        needed = 1 if record.download.error_code in ("http_404", "http_410") else MAX_ATTEMPTS
        is_gone = record.download.fault == "record" and refusals(record, "download") >= needed
        return is_gone and self.may_try(record, "archive")

    def link(self, record: GRInfo) -> bool:
        return lacks_link(record) and self.may_try(record, "archive")

    def first_check(self, version: Version, holder: HolderName) -> bool:
        """Whether daily or weekly should verify a copy that an earlier run sent."""
        copy = version.copy(holder)
        if copy.verified_on or not (version.sha256 and copy.sent_at):
            return False
        # A copy that no row claims yet is watched at any age: `status --check` rings for it.
        is_watched = not copy.is_claimed and was_found_new(version.record)
        return self.mode != "daily" or is_watched or self.now - copy.sent_at <= RECENT

    def stale_proofs(self, version: Version) -> dict[HolderName, date]:
        """The copies that backfill should verify, each with the day on which it last was."""
        if not version.sha256:
            return {}
        stale = version.record.conventions.date_of(self.now) - VERIFY_AGAIN_AFTER
        days = {holder: version.verified.get(holder, date.min) for holder in version.claimed}
        return {holder: day for holder, day in days.items() if holder in self.wanted and day <= stale}

    def may_try(self, record: GRInfo, stage: Stage) -> bool:
        result = record.result(stage)
        if self._must_wait(result):
            return False
        if self.mode == "daily":
            is_new = record.first_seen_run_type == "daily" and result.status == "not_attempted"
            # Only weekly repeats a try that failed by the record's own fault. A new address is no repeat.
            is_repeat = result.fault == "record" and not has_new_address(record, stage)
            return is_new or (self.has_news(record) and not is_repeat and has_attempts_left(record, stage))
        is_untried = result.tried_at is None and not result.retracted_at
        if self.mode == "backfill" and (is_untried or result.fault == "service"):
            return True  # whatever attempts the earlier pipeline spent
        if _is_never_given_up(record, stage) and result.fault == "record" and result.tried_at:
            weeks = RECHECK_WEEKS[min(refusals(record, stage), len(RECHECK_WEEKS) - 1)]
            next_try = result.tried_at + timedelta(weeks=weeks) - _SCHEDULE_DRIFT
            return self.now >= next_try or self.now < result.tried_at  # which a wrong clock has stored
        return has_attempts_left(record, stage)

    def urgency(self, record: GRInfo, stage: Stage) -> tuple[int, int, float, date]:
        """Highest first: recent GRs, this program's own failures, then the backlog.

        Within each, never-tried rows go by date, and after them the least recently tried. Backfill begins
        with the GRs that have the fewest copies.
        """
        result = record.result(stage)
        tried = result.tried_at or result.wait_until
        if result.retracted_at and result.fault is None:
            tried = result.retracted_at
        tier = 0
        if self.is_recent(record):
            tier = 2
        elif tried or record.revisions:
            tier = 1
        if tried is None and result.status != "not_attempted":  # an inherited failure
            tried = record.created_at_utc
        copies = len(first_version(record).claimed) if self.mode == "backfill" else 0
        seconds = tried.timestamp() if tried else 0.0
        return tier, -copies, -seconds, record.gr_date or date.min

    def _may_capture(self, version: Version) -> bool:
        if version.owns_row_capture:
            return self.may_try(version.record, "wayback")
        capture = version.capture
        is_open = (capture.refusals or 0) < MAX_ATTEMPTS and not self._must_wait(capture)
        is_its_turn = self.mode != "daily" or (self.has_news(version.record) and capture.fault != "record")
        return bool(version.sha256) and is_open and is_its_turn

    def _must_wait(self, result: StageResult) -> bool:
        return result.wait_until is not None and self.now < result.wait_until <= self.now + _LONGEST_WAIT

    def _waits_for_wayback(self, record: GRInfo) -> bool:
        if record.wayback.status != "not_attempted" or record.archive.ok or "wayback" not in self.wanted:
            return False
        return abs(self.now - (record.download.tried_at or record.created_at_utc)) < WAIT_FOR_WAYBACK


def will_be_retried(record: GRInfo, stage: Stage, now: datetime) -> bool:
    """Whether any later run takes up the stage again, once it has failed for this row."""
    due = Due("backfill", now + timedelta(weeks=RECHECK_WEEKS[-1]), include_inherited=True)
    match stage:
        case "wayback":
            return due.capture(record)
        case "archive":
            return due.upload(record) or due.placeholder(record) or due.link(record)
        case "download":
            if record.download.ok and record.download.fault:  # backfill could not fetch it again
                return due.fetch(record)
            return due.download(record) or due.revision(record)


def _is_unfinished(record: GRInfo) -> bool:
    if record.revisions or not (
        record.download.ok and record.item_has_document and record.item_names_capture
    ):
        return True
    return bool(record.archive.files and unsent_versions(record))


def _may_be_unverified(record: GRInfo) -> bool:
    pdf = record.download
    if record.revisions:
        return True
    if not pdf.sha256:
        return False
    return not (
        pdf.hub_verified_on
        and (pdf.archive_verified_on or not record.archive.tried_at)
        and (pdf.wayback_verified_on or not record.wayback.ok)
    )


def shortlists_for(mode: Mode | None, now: datetime) -> dict[str, Callable[[GRInfo], bool]]:
    """Cheap supersets of what is due. The ledger notes them as it opens, so no stage reads it whole again."""
    due = Due("daily", now)

    def is_for_daily(record: GRInfo) -> bool:
        if due.has_news(record):
            return _is_unfinished(record)
        if record.first_seen_run_type != "daily":
            return False
        return any(record.result(stage).status == "not_attempted" for stage in STAGES)

    def is_for_backfill(record: GRInfo) -> bool:
        return not record.download.hub_verified_on or _is_unfinished(record)

    tests = {"daily": is_for_daily, "weekly": _is_unfinished, "backfill": is_for_backfill}
    if mode is None or mode not in tests:
        return {}
    return {mode: tests[mode], "unverified": _may_be_unverified}
