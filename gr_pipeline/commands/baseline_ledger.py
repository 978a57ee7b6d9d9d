"""Building the ledger from the files of mahgetGR and mahgetAllGR."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from gr_pipeline.domain import paths, transitions
from gr_pipeline.domain.errors import RecordFault
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Result
from gr_pipeline.legacy import evidence
from gr_pipeline.legacy.files import LegacyFile, examine, find_files
from gr_pipeline.legacy.intake import SKIPPED, LegacyIntake
from gr_pipeline.legacy.rows import LegacyRow, Unusable, Upload
from gr_pipeline.runtime.context import Context
from gr_pipeline.runtime.session import Session, open_session


@dataclass(frozen=True)
class BaselineLedger:
    """Builds the ledger from the files of the earlier archives."""

    context: Context

    def run(self, sources: Sequence[Path | str], *, dry_run: bool = False) -> Result:
        """Each source is a checkout or one JSON file. It can be run again, also with more sources."""
        self.context.workspace.check_is_inherited("baseline-ledger")
        files = [examine(path, self.context.stop.check_signal) for path in find_files(sources)]
        with open_session(self.context, "baseline-ledger", dry_run=dry_run) as session:
            session.result.start_counting("scanned", "added", "merged", *SKIPPED)
            _Baseline(session).build(sorted(files, key=_turn))
            session.result.counters |= {"files": len(files), "records": len(session.ledger)}
            session.refresh_status()
        return session.result


def _turn(file: LegacyFile) -> tuple[bool, bool, bool, date]:
    """Uploads first, since the GR that has the item keeps the bare key. Then listings, oldest crawl first."""
    return not file.reports_uploads, not file.lists, not file.claims, file.crawl_day or date.min


class _Baseline:
    def __init__(self, session: Session) -> None:
        self._session, self._ledger, self._archive_url = (
            session,
            session.ledger,
            session.context.settings.archive_url,
        )
        # Daily takes the untried rows of type "daily"; a backlog of years is weekly's work.
        self._intake = LegacyIntake(session, "monthly")

    def build(self, files: list[LegacyFile]) -> None:
        for file in files:
            self._intake.read(file, self._take)
        for file in files:
            if file.claims:  # last, so that every stage file has had its say
                self._take_claims(file)
        self._intake.finish()

    def _take(self, file: LegacyFile, row: LegacyRow) -> str:
        known = self._intake.match(row)
        if isinstance(known, str):
            record = self._intake.new_record(known, file, row)
        else:
            record = self._with_address(known, row, self._intake.day_of(file, row))
        if not self._is_item_of_another(record, row.upload):
            record = evidence.with_reports(record, row, self._archive_url, self._session.now())
        if record is not known:
            self._ledger.put(record)
        return "added" if isinstance(known, str) else "merged"

    def _take_claims(self, file: LegacyFile) -> None:
        for _, row in file.rows():
            self._session.checkpoint()
            if isinstance(row, LegacyRow) and (row.claimed_capture or row.claimed_upload):
                with suppress(Unusable, RecordFault):  # the row was reported when it was first read
                    self._take_claim(row)

    def _take_claim(self, row: LegacyRow) -> None:
        known = self._intake.match(row)
        if isinstance(known, GRInfo) and not self._is_item_of_another(known, row.claimed_upload):
            record = evidence.with_claims(known, row, self._archive_url, self._session.now())
            if record is not known:
                self._ledger.put(record)

    def _with_address(self, record: GRInfo, row: LegacyRow, day: date) -> GRInfo:
        """Stages use the last address, so one that is older than the record's own is not added."""
        if not row.url or row.has_made_up_link or record.has_url(row.url):
            return record
        if not record.newest_url:
            return record.with_changes(source_url=row.url)
        if day < max([record.last_seen_crawl_date, *(revision.seen_on for revision in record.revisions)]):
            return record
        return transitions.reuploaded(record, row.url, day)

    def _is_item_of_another(self, record: GRInfo, upload: Upload | None) -> bool:
        """The old jobs counted "the item exists" as "uploaded", also for a second GR with the same code."""
        base = record.base_key
        if not (upload and upload.ok) or base == record.unique_code:
            return False
        others = (other for other in self._ledger.relatives(base) if other.unique_code != record.unique_code)
        return not upload.identifier or upload.identifier in map(paths.identifier, others)
