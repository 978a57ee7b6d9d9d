"""How the archive stands: on the terminal, as a check, and in the README."""

from dataclasses import dataclass
from datetime import date

from gr_pipeline.domain import markdown
from gr_pipeline.domain.clock import indian_date
from gr_pipeline.domain.lifecycle import CrawlState
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.tally import Tally
from gr_pipeline.reports.copies import report_copies
from gr_pipeline.runtime.context import Context
from gr_pipeline.storage import readme
from gr_pipeline.storage.documents import read_document
from gr_pipeline.storage.ledger import Ledger

_DAYS_WITHOUT_NEW_GR = 7
_DAYS_WITHOUT_MONTHLY = 45
_DAYS_OF_FAILURE = 7


@dataclass(frozen=True)
class Status:
    context: Context

    def run(self, *, check: bool = False, copies: bool = False) -> Result:
        """With `check`, the result is `failed` when the archive has gone quiet."""
        workspace = self.context.workspace
        tally, state = Tally(Ledger(workspace.ledger)), read_document(workspace.crawl_state, CrawlState)
        result = Result(command="status", counters={"records": tally.records})
        result.counters |= {name.value: count for name, count in tally.states.items()}
        for stage, standings in tally.stages.items():
            result.counters |= {f"{stage}_{name}": count for name, count in standings.items()}
        result.counters |= {f"copies_{number}": count for number, count in tally.copies.items()}
        result.tables["states"] = [{"state": name.value, "records": n} for name, n in tally.states.items()]
        result.tables["stages"] = [
            {"stage": name} | {str(key): n for key, n in standings.items()}
            for name, standings in tally.stages.items()
        ]
        result.notes += self._headlines(tally, state)
        if copies:
            report_copies(workspace, result)
        if check:
            self._check(tally, state, result)
        return result

    def _headlines(self, tally: Tally, state: CrawlState) -> list[str]:
        held = ", ".join(f"{tally.copies[number]:,} have {number}" for number in sorted(tally.copies)[::-1])
        monthly = f"Last complete monthly crawl: {state.monthly_completed_on or 'none'}."
        if self._front_list_only(state):
            monthly = "Only the front list is read (GR_FRONT_LIST_ONLY), so monthly is skipped."
        lines = [
            f"Total records: {tally.records:,}, of which {tally.with_lfs_path:,} name a stored PDF.",
            f"Independent copies (Hugging Face, archive.org, Wayback): {held}.",
            f"Last new GR recorded: {tally.last_new or 'none'}. {monthly}",
        ]
        if (run := state.run).started_at:
            is_dead = run.status.is_active and not self.context.workspace.lock.holder()
            ending = "killed" if is_dead else run.status.value
            lines.append(f"Last run: {run.command}, started {run.started_at:%Y-%m-%d %H:%M} UTC, {ending}.")
        return lines + [
            f"The {name} stage has been failing since {at:%Y-%m-%d}."
            for name, at in state.failing_since.items()
        ]

    def _front_list_only(self, state: CrawlState) -> bool:
        return self.context.settings.front_list_only or state.front_list_only

    def _check(self, tally: Tally, state: CrawlState, result: Result) -> None:
        today = self.context.clock.today()
        began = indian_date(state.first_run_at) if state.first_run_at else None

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
        if not self._front_list_only(state):
            message = (
                "No complete monthly crawl for {days} days. Run `gr-pipeline monthly` and read its errors."
            )
            alarm("no_monthly", state.monthly_completed_on or began, _DAYS_WITHOUT_MONTHLY, message)
        for stage, since in state.failing_since.items():
            message = f"The {stage} stage has been failing for {{days}} days. See `gr-pipeline runs last`."
            alarm("stage_failing", indian_date(since), _DAYS_OF_FAILURE, message)


@dataclass(frozen=True)
class StatusReadme:
    context: Context

    def run(self, *, dry_run: bool = False) -> Result:
        status, path = Status(self.context).run(), self.context.workspace.readme
        section = "\n\n".join(
            [
                "\n".join(f"- {line}" for line in status.notes),
                *map(markdown.table, status.tables.values()),
                f"Generated at {self.context.clock.now():%Y-%m-%dT%H:%M:%SZ} (UTC) by `make status-readme`.",
            ]
        )
        (readme.with_status if dry_run else readme.write_status)(path, section)
        note = f"The status in {path} {'would be' if dry_run else 'is'} refreshed."
        counters = {"records": status.counters["records"]}
        return Result(command="status-readme", counters=counters, notes=[note], dry_run=dry_run)
