"""How the archive stands, as a result and as the generated section of the README."""

import math
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from gr_pipeline import markdown
from gr_pipeline.errors import WorkspaceError
from gr_pipeline.files import read_document, write_if_changed
from gr_pipeline.ledger.config import HOW_TO_PUBLISH
from gr_pipeline.ledger.crawl_state import CLOCK_SKEW, CrawlState
from gr_pipeline.ledger.facts import FactsStore
from gr_pipeline.ledger.holders import ENTRY_OF, HolderName
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.tally import RowGroups, Tally
from gr_pipeline.result import Result
from gr_pipeline.settings import Settings
from gr_pipeline.workspace.folders import Workspace
from gr_pipeline.workspace.run_files import PastRun, read_history

START, END = b"<!-- STATUS_TABLE_START -->", b"<!-- STATUS_TABLE_END -->"
_MONTH = timedelta(days=30)
_LONGEST_FORECAST = 3650  # days
_GOALS = {0: "no verified copy", 1: "a verified copy", 2: "two verified copies", 3: "three verified copies"}


def with_status(path: Path, section: str, heading: str) -> bytes:
    """The README with this status section. Everything outside the markers is the owner's."""
    text = path.read_bytes() if path.exists() else f"# {heading}\n".encode()
    if START not in text and END not in text:
        text = b"%s\n\n## Status\n\n%s\n%s\n" % (text.rstrip(), START, END)
    before, _, rest = text.partition(START)
    _, end, after = rest.partition(END)
    if not end or START in rest:
        raise WorkspaceError(
            f"{path} must hold {START.decode()} and then {END.decode()}, once each. "
            "Correct the markers, or remove them and they are added at the end."
        )
    return b"%s%s\n%s\n%s%s" % (before, START, section.encode(), END, after)


def trend(history: list[PastRun], tally: Tally, now: datetime) -> str:
    """The last month's gain in GRs with three verified copies, and when that rate would finish."""
    most = tally.wanted
    goal = _GOALS.get(most, f"{most} verified copies")
    complete, left = tally.verified[most], tally.obtainable - tally.verified[most]
    counted = (run for run in history if len(run.verified) == most + 1)
    start = next((run for run in counted if timedelta(hours=20) <= now - run.ended_at <= _MONTH), None)
    if tally.records and left <= 0:
        return f"Every GR whose PDF could be had has {goal}."
    if start is None:
        return "There is no trend yet: that takes runs on two days."
    days, gained = (now - start.ended_at) / timedelta(days=1), complete - start.verified[most]
    change = f"Since {start.ended_at:%Y-%m-%d}, GRs with {goal}: {gained:+,}."
    # New GRs arrive meanwhile, so what counts is how fast the others become fewer.
    closed = gained - (tally.verified.total() - sum(start.verified))
    if closed <= 0 or left * days / closed > _LONGEST_FORECAST:
        return f"{change} At that rate the other {left:,} would never be finished; see `backfill`."
    finish = now + timedelta(days=left * days / closed)
    return f"{change} Expected finish for the other {left:,}: {finish:%Y-%m-%d}."


class StatusReport:
    """The ledger's counts and the crawl state, read in one pass."""

    def __init__(
        self, workspace: Workspace, settings: Settings, now: datetime, groups: RowGroups | None = None
    ) -> None:
        self._now = now
        self._workspace = workspace
        self.state = read_document(workspace.crawl_state, CrawlState)
        self.other_dataset = ""
        lapsed: list[HolderName] = []
        if settings.hf_repo and self.state.dataset and not self.state.names_dataset(settings.hf_repo):
            self.other_dataset = (
                f"The copies on Hugging Face were verified in {self.state.dataset}, so they do not count for "
                f"{settings.hf_repo}. Correct the dataset's name, or run `gr-pipeline backfill` to fill it."
            )
            lapsed.append("hub")
        groups = groups or RowGroups(Ledger(workspace.ledger))
        self.tally = Tally(groups, workspace.config.wanted, workspace.config.permits, lapsed)
        self.front_list_only = settings.front_list_only or self.state.front_list_only
        self.future_dates = self.state.discard_future_dates(now, workspace.conventions)
        self.future_finds = self._discard_future_finds()
        self.with_text = min(FactsStore(workspace.facts).count_with_text(), self.tally.records)

    def _discard_future_finds(self) -> str:
        """Rows keep their dates, so this is a warning: as an alarm it would ring until that day."""
        tally, latest = self.tally, self._workspace.conventions.date_of(self._now + CLOCK_SKEW)
        tally.last_new = max((day for day in tally.first_seen if day <= latest), default=None)
        rows = sum(count for day, count in tally.first_seen.items() if day > latest)
        if not rows:
            return ""
        return (
            f"{rows:,} records have a first_seen_crawl_date in the future, up to {max(tally.first_seen)}, "
            "so a clock was wrong. They do not count as new GRs."
        )

    def as_result(self) -> Result:
        tally = self.tally
        result = Result(command="status", counters={"records": tally.records}, notes=list(self._headlines()))
        if tally.without_file:
            result.count("without_file", tally.without_file)
        result.counters["with_text"] = self.with_text
        result.counters |= {name.value: count for name, count in tally.states.items()}
        if tally.withheld:
            result.count("withheld", tally.withheld)
        for stage, standings in tally.stages.items():
            result.counters |= {f"{stage}_{name}": count for name, count in standings.items()}
        result.counters |= {f"copies_{number}": count for number, count in tally.copies.items()}
        result.counters |= {f"verified_{number}": count for number, count in tally.verified.items()}
        result.tables["states"] = [{"state": name.value, "records": n} for name, n in tally.states.items()]
        result.tables["stages"] = [
            {"stage": name} | {str(key): n for key, n in standings.items()}
            for name, standings in tally.stages.items()
        ]
        return result

    def in_readme(self) -> bytes:
        """The README, with this report as its status section."""
        status = self.as_result()
        parts = [
            "\n".join(f"- {line}" for line in status.notes),
            *map(self._workspace.conventions.worded, map(markdown.table, status.tables.values())),
            f"Generated at {self._now:%Y-%m-%dT%H:%M:%SZ} (UTC) by `make status-readme`.",
        ]
        return with_status(
            self._workspace.readme, "\n\n".join(parts), self._workspace.conventions.names.heading
        )

    def _headlines(self) -> Iterator[str]:
        tally, state, source = self.tally, self.state, self._workspace.conventions
        stored = f"{tally.with_lfs_path:,} name a stored {source.worded('PDF')}"
        total = f"Total records: {tally.records:,}, of which {stored}."
        if tally.without_file:
            total += f" {tally.without_file:,} are listed without a file."
        yield total
        if tally.withheld:
            yield f"Withheld, since `licences` in archive.toml does not allow them: {tally.withheld:,}."
        if tally.licence_unknown:
            yield f"Of those, {tally.licence_unknown:,} have no licence stored. Run `gr-pipeline monthly`."
        if tally.withheld_too_late:
            yield f"Of those, {tally.withheld_too_late:,} were published earlier, and stay published."
        holders = ", ".join(ENTRY_OF[holder].title for holder in self._workspace.config.wanted)
        if holders:
            yield f"Independent copies ({holders}): {_by_number(tally.copies)}."
            yield f"Copies verified by checksum: {_by_number(tally.verified)}."
            yield source.worded(trend(read_history(self._workspace.history), tally, self._now))
        else:
            yield f"This machine has the only copy. {HOW_TO_PUBLISH}"
        monthly = f"Last complete monthly crawl: {state.monthly_completed_on or 'none'}."
        if self.front_list_only:
            monthly = "Only the front list is read (GR_FRONT_LIST_ONLY), so monthly is skipped."
        yield f"Last new {source.names.gr['en']} recorded: {tally.last_new or 'none'}. {monthly}"
        if self.other_dataset:
            yield self.other_dataset
        if source.read_facts and tally.records:
            share = math.floor(1000 * self.with_text / tally.records) / 1000  # 100% only when it is all
            yield f"GRs with text: {self.with_text:,} ({share:.1%})."
        run = state.run
        if run.started_at:
            ending = run.status.value
            if run.status.is_active and not self._workspace.lock.holder():
                ending = "killed"
            yield f"Last run: {run.command}, started {run.started_at:%Y-%m-%d %H:%M} UTC, {ending}."
        for name, since in state.failing_since.items():
            yield f"The {name} stage has been failing since {since:%Y-%m-%d}."


def _by_number(counts: Counter[int]) -> str:
    return ", ".join(f"{counts[number]:,} have {number}" for number in sorted(counts, reverse=True))


def refresh_readme(
    workspace: Workspace, settings: Settings, now: datetime, groups: RowGroups | None = None
) -> list[int]:
    """Returns how many GRs have 0, 1, 2 and 3 verified copies."""
    report = StatusReport(workspace, settings, now, groups)
    write_if_changed(workspace.readme, report.in_readme())
    return list(report.tally.verified.values())
