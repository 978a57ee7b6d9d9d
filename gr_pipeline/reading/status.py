"""The commands `status` and `status-readme`."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple, get_args

from gr_pipeline.context import Context
from gr_pipeline.files import write_if_changed
from gr_pipeline.ledger.changes import ChangeLog, corrected
from gr_pipeline.ledger.crawl_state import CLOCK_SKEW, DAYS_UNCOVERED, report_gaps
from gr_pipeline.ledger.due import is_recent
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import STAGES, GRInfo, Place, Stage
from gr_pipeline.ledger.tally import RowGroups, copies, standing
from gr_pipeline.ledger.versions import verified_copies
from gr_pipeline.result import Result
from gr_pipeline.run import blame
from gr_pipeline.run.blame import Success
from gr_pipeline.run.report import StatusReport
from gr_pipeline.values import readable_size
from gr_pipeline.workspace.folders import Workspace
from gr_pipeline.workspace.run_files import RunFiles, unknown_gaps

# Half a day short, since daily runs start at uneven times.
_SECOND_DAY, _THIRD_DAY = timedelta(hours=12), timedelta(hours=36)


class _Failure(NamedTuple):
    record: GRInfo
    code: str
    due_since: datetime
    tried_at: datetime


class Outages:
    """Finds a stage that has been failing for recent GRs since yesterday. Show it every GR.

    A run in which only a few GRs fail exits 0, so on quiet days nothing else would show it.
    """

    def __init__(self, now: datetime) -> None:
        self._now = now
        self._successes: dict[Stage, list[Success]] = {stage: [] for stage in STAGES}
        self._failures: dict[Stage, list[_Failure]] = {stage: [] for stage in STAGES}

    def consider(self, record: GRInfo) -> None:
        if is_recent(record, self._now):
            for stage in STAGES:
                self._note(record, stage)

    def held_up(self, stage: Stage) -> list[str]:
        """The codes that wait for the service, if its trouble has lasted.

        That is by the second day while it works for no GR that is as new, and otherwise by the third.
        """
        failures = self._failures[stage]
        unwitnessed = [it for it in failures if not self._has_witness(it, stage)]
        if _has_lasted(unwitnessed, _SECOND_DAY):
            return _codes(unwitnessed)
        if not self._most_fail(stage):
            failures = [it for it in failures if blame.is_never_own(it.record, it.code, self._now)]
        if _has_lasted(failures, _THIRD_DAY):
            return _codes(failures)
        return []

    def _has_witness(self, failure: _Failure, stage: Stage) -> bool:
        later = (success for success in self._successes[stage] if success.at >= failure.due_since)
        return any(blame.is_witness(success, failure.record, self._now) for success in later)

    def _most_fail(self, stage: Stage) -> bool:
        """Of the GRs that were tried on the day of the last failure, or later."""
        since = max((it.tried_at for it in self._failures[stage]), default=self._now) - _SECOND_DAY
        failed = sum(it.tried_at >= since for it in self._failures[stage])
        worked = sum(success.at >= since for success in self._successes[stage])
        return blame.most_failed(failed, failed + worked)

    def _note(self, record: GRInfo, stage: Stage) -> None:
        result, is_done = record.result(stage), standing(record, stage) == "done"
        if result.tried_at is None or result.tried_at > self._now + CLOCK_SKEW:
            return  # a time that a wrong clock wrote must not silence the alarm
        if is_done and not result.fault:
            self._successes[stage].append(Success(record, result.tried_at))
        elif not is_done and result.fault == "service":
            failure = _Failure(record, result.error_code, _due_since(record, stage), result.tried_at)
            self._failures[stage].append(failure)


def _has_lasted(failures: list[_Failure], span: timedelta) -> bool:
    return any(it.tried_at - it.due_since >= span for it in failures)


def _codes(failures: list[_Failure]) -> list[str]:
    return [it.record.unique_code for it in failures]


def _due_since(record: GRInfo, stage: Stage) -> datetime:
    """A row keeps only its last try, so this stands in for the first."""
    downloaded = record.download.tried_at if stage != "download" else None
    return record.result(stage).retracted_at or downloaded or record.created_at_utc


def report_copies(workspace: Workspace, result: Result) -> None:
    wanted = workspace.config.wanted
    columns = [
        *(f"copies_{number}" for number in range(len(wanted) + 1)),
        *(f"verified_{number}" for number in range(len(wanted) + 1)),
        "bytes_held",
    ]
    groups: dict[tuple[str, str], dict[str, int]] = defaultdict(lambda: dict.fromkeys(columns, 0))
    came_from: Counter[str | None] = Counter()
    for record in Ledger(workspace.ledger):
        if record.has_no_file or not workspace.config.permits(record):
            continue
        group = groups[record.department, record.partition]
        group[f"copies_{copies(record, wanted)}"] += 1
        group[f"verified_{verified_copies(record, wanted)}"] += 1
        for version in record.versions:
            if version.sha256:  # any other size is the listing's estimate, or Wayback's compressed one
                group["bytes_held"] += version.size or 0
                came_from[version.source] += 1
    result.tables["copies"] = [
        {"department": department, "year": year, **group}
        for (department, year), group in sorted(groups.items())
    ]
    result.count("bytes_held", sum(group["bytes_held"] for group in groups.values()))
    tries = Counter(
        (entry.get("source"), entry.get("outcome") == "ok")
        for run in RunFiles.all(workspace)
        for entry in run.downloads()
        if entry.get("outcome") != "interrupted"  # by a signal or a budget, which says nothing of the source
    )
    result.tables["sources"] = [
        {
            "source": source,
            "pdfs_in_ledger": came_from[source],
            "tries_succeeded": tries[source, True],
            "tries_failed": tries[source, False],
        }
        for source in get_args(Place)
    ]
    result.note(
        f"{readable_size(result.counters['bytes_held'])} are held in {came_from.total():,} hashed "
        f"{workspace.conventions.worded('PDFs')}. "
        "A copy on Hugging Face counts once a later run has seen it there; tries are this machine's."
    )


DAYS_WITHOUT_MONTHLY = 45
_DAYS_OF_FAILURE = 7
_DAYS_WITHOUT_SYNC = 3
_ONLY_IN_BACKFILL = ("fetch", "verify")  # so no other run ends their alarm
_BACKFILL_REMEDY = "Only backfill has this stage. Run `gr-pipeline backfill --limit 5` and read its errors."


@dataclass(frozen=True)
class Status:
    """Counts the records by state, stage and number of copies."""

    context: Context

    def run(self, *, check: bool = False, copies: bool = False) -> Result:
        """Read the ledger once.

        Args:
            check: Exit 1 if the archive has gone quiet, or a stage keeps failing.
            copies: Count the copies by department and year.
        """
        workspace, now = self.context.workspace, self.context.now()
        outages, ledger = Outages(now), Ledger(workspace.ledger)
        groups, days, log = RowGroups(), set(), ChangeLog(workspace.changes)
        for record in ledger:
            groups.add(record)
            days.add(corrected(record, log.history(record.unique_code)).gr_date)
            if check:
                outages.consider(record)
        report = StatusReport(workspace, self.context.settings, now, groups)
        result = report.as_result()
        newest = max((day for day in days if day and day <= self.context.today()), default="none")
        result.notes.insert(1, f"Date of the newest {self.context.conventions.names.gr['en']}: {newest}.")
        if report.future_finds:
            result.warn(report.future_finds)
        if report.future_dates and check:
            result.problem("", "future_date", report.future_dates, makes="failed")
        elif report.future_dates:
            result.warn(report.future_dates)
        if copies:
            report_copies(workspace, result)
        if check:
            self._check(report, outages, result)
        return result

    def _check(self, report: StatusReport, outages: Outages, result: Result) -> None:
        tally, state, date_of = report.tally, report.state, self.context.conventions.date_of
        today = self.context.today()
        began = date_of(state.first_run_at) if state.first_run_at else None
        worded = self.context.conventions.worded

        def alarm(kind: str, since: date | None, days: int, message: str) -> None:
            if since and (today - since).days >= days:
                result.problem("", kind, worded(message).format(days=(today - since).days), makes="failed")

        if not (tally.last_new or began):
            result.problem(
                "", "no_new_gr", worded("No GR has been recorded. Run `gr-pipeline daily`."), makes="failed"
            )
        remedy = "Run `gr-pipeline doctor`, and check that the daily run still starts."
        alarm(
            "no_new_gr",
            tally.last_new or began,
            self.context.config.quiet_days,
            "No new GR for {days} days. " + remedy,
        )
        if not report.front_list_only:
            message = (
                "No complete monthly crawl for {days} days. Run `gr-pipeline monthly` and read its errors."
            )
            alarm("no_monthly", state.monthly_completed_on or began, DAYS_WITHOUT_MONTHLY, message)
        report_gaps(state.coverage, result, worded)
        unknown = unknown_gaps(self.context.workspace)
        if unknown:
            result.problem("", DAYS_UNCOVERED, unknown, makes="failed")
        if self.context.has("hub"):
            message = (
                f"{tally.unsynced.total():,} new PDFs have not been seen on Hugging Face, the oldest for "
                "{days} days. Run `gr-pipeline sync-hf` and read its errors; the next run then confirms them."
            )
            alarm("not_on_hub", min(tally.unsynced, default=None), _DAYS_WITHOUT_SYNC, message)
        if report.other_dataset:
            result.problem("", "other_dataset", report.other_dataset, makes="failed")
        failing = dict(state.failing_since)
        for stage in STAGES:
            waiting = outages.held_up(stage)
            if waiting:
                failing.pop(stage, None)  # one alarm for a stage is enough
                message = (
                    f"The {stage} stage has been failing for recent GRs since yesterday, or longer. "
                    f"GRs waiting: {len(waiting):,}. See `gr-pipeline show {waiting[-1]}`."
                )
                result.problem("", "stage_failing", message, makes="failed")
        for name, since in failing.items():
            remedy = _BACKFILL_REMEDY if name in _ONLY_IN_BACKFILL else "See `gr-pipeline runs last`."
            message = f"The {name} stage has been failing for {{days}} days. {remedy}"
            alarm("stage_failing", date_of(since), _DAYS_OF_FAILURE, message)


@dataclass(frozen=True)
class StatusReadme:
    """Rewrites the status section of the README."""

    context: Context

    def run(self, *, dry_run: bool = False) -> Result:
        report, path = (
            StatusReport(self.context.workspace, self.context.settings, self.context.now()),
            self.context.workspace.readme,
        )
        text = report.in_readme()
        if not dry_run:
            write_if_changed(path, text)
        note = f"The status in {path} {'would be' if dry_run else 'is'} refreshed."
        return Result(
            command="status-readme", counters={"records": report.tally.records}, notes=[note], dry_run=dry_run
        )
