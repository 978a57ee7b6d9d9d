"""Building the ledger from the earlier programs' files, and adding what they have found since."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.errors import RecordFault
from gr_pipeline.ledger import paths, transitions
from gr_pipeline.ledger.record import GRInfo, RunType
from gr_pipeline.legacy.files import LegacyFile, examine, find_files
from gr_pipeline.legacy.rows import LegacyRow, Unusable, Upload, with_claims, with_reports
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.sources.maharashtra.departments import UNKNOWN_CODE, short_code
from gr_pipeline.sources.maharashtra.source import base_key, identify

SKIPPED = ("skipped_invalid_code", "skipped_unreadable", "skipped_made_up_link", "skipped_no_listing")
_WHY = {
    "skipped_made_up_link": "have a link that the old crawler made up while the portal showed none",
    "skipped_no_listing": "name a PDF that no file describes, so its title, date and department are unknown",
}
_MOST_LISTED = 100


class LegacyIntake:
    """Matches the rows of legacy files with the ledger's."""

    def __init__(self, session: Session, run_type: RunType) -> None:
        self._session, self._run_type, self._result = session, run_type, session.result
        self._place = ""

    def read(self, file: LegacyFile, take: Callable[[LegacyFile, LegacyRow], str]) -> None:
        """`take` returns the counter to raise, or raises `Unusable`."""
        outcomes: Counter[str] = Counter()
        for number, row in file.rows():
            self._session.checkpoint()
            self._place = f"{file.path}, row {number}"
            try:
                if isinstance(row, Unusable):
                    raise row
                outcome = take(file, row)
            except Unusable as fault:
                outcome = self._skip(fault)
            except RecordFault as fault:
                outcome = self._skip(Unusable("unreadable", fault.detail))
            self._result.count("scanned")
            self._result.count(outcome)
            outcomes[outcome] += 1
        if outcomes and set(outcomes) <= {"skipped_invalid_code", "skipped_unreadable"}:
            self._result.warn(
                f"No row of {file.path} could be used. Is it a file of mahgetGR or mahgetAllGR?"
            )

    def match(self, row: LegacyRow) -> GRInfo | str:
        """The row's record, or else the key for its new one."""
        base = base_key(row.code, row.url)
        relatives = self._session.ledger.relatives(base)
        for record in relatives:
            if row.url and record.has_url(row.url):
                return record
        upload = row.upload or row.claimed_upload
        if row.has_made_up_link and not (upload and upload.ok):
            raise Unusable("made_up_link")
        if relatives and (not row.url or row.has_made_up_link):  # only a real link shows another document
            return relatives[0]
        if row.listed is None:
            raise Unusable("no_listing")
        return identify(row.listed, relatives)

    def new_record(self, key: str, file: LegacyFile, row: LegacyRow) -> GRInfo:
        assert row.listed  # `match` gives a key only for a row that describes its GR
        name = row.listed.department_name
        department = short_code("", name)
        if department == UNKNOWN_CODE:
            self._warn("unknown_department", f"no department is called {name!r:.80}; filed as {UNKNOWN_CODE}")
        if row.listed.gr_date is None:
            cause = f"{row.date_text!r:.40} is not a date such as 31-01-2024"
            self._warn("unknown_date", f"{cause}, so {key} goes to unknown.jsonl")
        day, now = self.day_of(file, row), self._session.now()
        return transitions.discovered(key, row.listed, department, self._run_type, day, now)

    def day_of(self, file: LegacyFile, row: LegacyRow) -> date:
        """When the row was crawled. The folder comes first: the oldest logs hold only file times."""
        today = self._session.context.today()
        return min(file.crawl_day or row.seen_on or today, today)

    def finish(self) -> None:
        for counter, why in _WHY.items():
            count = self._result.counters.get(counter)
            if count:
                advice = "`monthly` adds the GRs that the portal lists"
                self._result.warn(f"{count:,} rows were skipped because they {why}; {advice}.")

    def _skip(self, fault: Unusable) -> str:
        counter = f"skipped_{fault.reason}"
        if counter not in _WHY and self._result.counters.get(counter, 0) < _MOST_LISTED:
            self._result.problem(self._place, fault.reason, f"Skipped: {fault}.")
        return counter

    def _warn(self, counter: str, text: str) -> None:
        self._result.count(counter)
        if self._result.counters[counter] <= _MOST_LISTED:
            self._result.warn(f"{self._place}: {text}.")


@dataclass(frozen=True)
class BaselineLedger:
    """Builds the ledger from the files of the earlier archives."""

    context: Context

    def run(self, sources: Sequence[Path | str], *, dry_run: bool = False) -> Result:
        """It can be run again, also with more sources.

        Args:
            sources: A checkout, or one JSON file.
        """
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
        self._session, self._ledger = session, session.ledger
        self._archive_url = session.context.settings.archive_url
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
            record, outcome = self._intake.new_record(known, file, row), "added"
        else:
            record, outcome = self._with_address(known, row, self._intake.day_of(file, row)), "merged"
        if not self._is_item_of_another(record, row.upload):
            record = with_reports(record, row, self._archive_url, self._session.now())
        if record is not known:
            self._ledger.put(record)
        return outcome

    def _take_claims(self, file: LegacyFile) -> None:
        for _, row in file.rows():
            self._session.checkpoint()
            if isinstance(row, LegacyRow) and (row.claimed_capture or row.claimed_upload):
                with suppress(Unusable, RecordFault):  # the row was reported when it was first read
                    self._take_claim(row)

    def _take_claim(self, row: LegacyRow) -> None:
        known = self._intake.match(row)
        if isinstance(known, GRInfo) and not self._is_item_of_another(known, row.claimed_upload):
            record = with_claims(known, row, self._archive_url, self._session.now())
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


@dataclass(frozen=True)
class AppendLedger:
    """Adds the GRs of a mahgetGR crawl that the ledger lacks. No existing row changes."""

    context: Context

    def run(self, source: Path | str, *, dry_run: bool = False) -> Result:
        """The next daily run takes the new rows.

        Args:
            source: A mahgetGR checkout, or one JSON file.
        """
        self.context.workspace.check_is_inherited("append-ledger")
        paths = find_files([source])
        # The merged file has every GR of the crawl logs once, so the other files would only repeat it.
        merged = [path for path in paths if path.name.lower().startswith("merged_fetch")]
        files = [examine(path, self.context.stop.check_signal) for path in merged or paths]
        with open_session(self.context, "append-ledger", dry_run=dry_run) as session:
            session.result.start_counting("scanned", "appended", "skipped_existing", *SKIPPED)
            intake = LegacyIntake(session, "daily")

            def take(file: LegacyFile, row: LegacyRow) -> str:
                key = intake.match(row)
                if not isinstance(key, str):
                    return "skipped_existing"
                session.ledger.put(intake.new_record(key, file, row))
                return "appended"

            for file in files:
                intake.read(file, take)
            intake.finish()
        return session.result
