"""The commands `status` and `status-readme`."""

from dataclasses import dataclass
from datetime import date

from gr_pipeline.domain.lifecycle import CLOCK_SKEW
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.tally import Tally
from gr_pipeline.reports.copies import report_copies
from gr_pipeline.reports.status import StatusReport
from gr_pipeline.runtime.context import Context
from gr_pipeline.storage.atomic import write_if_changed

_DAYS_WITHOUT_NEW_GR = 7
_DAYS_WITHOUT_MONTHLY = 45
_DAYS_OF_FAILURE = 7


@dataclass(frozen=True)
class Status:
    """Counts the records by state, stage and number of copies."""

    context: Context

    def run(self, *, check: bool = False, copies: bool = False) -> Result:
        """With `check`, the result is `failed` when the archive has gone quiet."""
        report = StatusReport(self.context.workspace, self.context.settings)
        future = report.state.discard_future_dates(self.context.now())
        misdated = self._discard_future_finds(report.tally)
        result = report.as_result()
        for warning in filter(None, (misdated, "" if check else future)):
            result.warn(warning)
        if copies:
            report_copies(self.context.workspace, result)
        if check:
            if future:
                result.problem("", "future_date", future, makes="failed")
            self._check(report, result)
        return result

    def _discard_future_finds(self, tally: Tally) -> str:
        """Rows keep their dates, so this is a warning: as an alarm it would ring until that day."""
        latest = self.context.conventions.date_of(self.context.now() + CLOCK_SKEW)
        tally.last_new = max((day for day in tally.first_seen if day <= latest), default=None)
        if not (rows := sum(count for day, count in tally.first_seen.items() if day > latest)):
            return ""
        return (
            f"{rows:,} records have a first_seen_crawl_date in the future, up to {max(tally.first_seen)}, "
            "so a clock was wrong. They do not count as new GRs."
        )

    def _check(self, report: StatusReport, result: Result) -> None:
        tally, state, date_of = report.tally, report.state, self.context.conventions.date_of
        today = self.context.today()
        began = date_of(state.first_run_at) if state.first_run_at else None

        def alarm(kind: str, since: date | None, days: int, message: str) -> None:
            if since and (today - since).days >= days:
                result.problem("", kind, message.format(days=(today - since).days), makes="failed")

        if not (tally.last_new or began):
            result.problem(
                "", "no_new_gr", "No GR has been recorded. Run `gr-pipeline daily`.", makes="failed"
            )
        remedy = "Run `gr-pipeline doctor`, and check that the daily run still starts."
        alarm(
            "no_new_gr", tally.last_new or began, _DAYS_WITHOUT_NEW_GR, "No new GR for {days} days. " + remedy
        )
        if not report.front_list_only:
            message = (
                "No complete monthly crawl for {days} days. Run `gr-pipeline monthly` and read its errors."
            )
            alarm("no_monthly", state.monthly_completed_on or began, _DAYS_WITHOUT_MONTHLY, message)
        for stage, since in state.failing_since.items():
            message = f"The {stage} stage has been failing for {{days}} days. See `gr-pipeline runs last`."
            alarm("stage_failing", date_of(since), _DAYS_OF_FAILURE, message)


@dataclass(frozen=True)
class StatusReadme:
    context: Context

    def run(self, *, dry_run: bool = False) -> Result:
        report, path = (
            StatusReport(self.context.workspace, self.context.settings),
            self.context.workspace.readme,
        )
        text = report.in_readme(self.context.now())
        if not dry_run:
            write_if_changed(path, text)
        note = f"The status in {path} {'would be' if dry_run else 'is'} refreshed."
        return Result(
            command="status-readme", counters={"records": report.tally.records}, notes=[note], dry_run=dry_run
        )
