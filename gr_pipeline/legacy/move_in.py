"""Taking over the archive of the earlier programs, in steps that can be resumed."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from gr_pipeline.checkup.checks import check_collection
from gr_pipeline.checkup.doctor import Doctor
from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, GRError, Interrupted, UsageError
from gr_pipeline.files import read_document, write_document
from gr_pipeline.holders.archive_org.holder import ItemHolder
from gr_pipeline.ledger.crawl_state import CrawlState
from gr_pipeline.ledger.due import Due, Job
from gr_pipeline.ledger.reader import Ledger, year_files
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.selection import RunOptions
from gr_pipeline.ledger.transitions import has_inherited_failure
from gr_pipeline.legacy.adopt import Adopt
from gr_pipeline.legacy.build_ledger import AppendLedger, BaselineLedger
from gr_pipeline.legacy.files import find_files
from gr_pipeline.legacy.split_ledger import copy_ledger, ledger_in, merge_split_ledger, split_ledger_in
from gr_pipeline.result import Result, Table
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.run.validate import Validate
from gr_pipeline.settings import HOW_TO_GET_CREDENTIALS
from gr_pipeline.stages.workflow import Workflow
from gr_pipeline.text.import_texts import ImportTexts, holds_texts
from gr_pipeline.values import parse_duration

log = logging.getLogger(__name__)

TRIAL_SIZE = 5
_AGAIN = "run the same command again, which goes on from here."
_GET_READY = (
    "leave the old programs running, since this one could not take their place yet. "
    "Mend each check that is not ok, and run this command again."
)
_STOP_UPLOADS = (
    "the checks pass. First rehearse with `gr-pipeline doctor --trial`, which makes no permanent item. "
    "Then disable the scheduled workflows of mahgetGR and mahgetNewGRs, wait for running ones to end, pull "
    "their last commits, and run this command again with --uploads-stopped."
)
_AWAIT_A_GR = (
    "no GR lacks an item, so there is nothing to try. When the portal has a new GR, record it with "
    "`gr-pipeline daily --limit 0`, and run this command again."
)
_LOOK = (
    "open the trial's links. Each item should have one PDF and the right title, department and date; "
    "Wayback can take a day to show a capture. Then commit and push, and turn the schedules on as "
    "docs/moving-in.md says."
)


def choose_for_trial(session: Session, earlier: list[str]) -> list[str]:
    """GRs without an item: those without a capture first, then the untried, then the newest.

    Items that an `earlier`, unfinished trial made count toward the five, so repeating it makes no extra ones.
    """
    due, made, ranked = Due("weekly", session.now()), [], []
    for record in session.ledger:
        session.checkpoint()
        may_have_item = record.item_has_document or record.archive.fault == "service"  # a reply may be lost
        if record.unique_code in earlier and may_have_item:
            made.append(record.unique_code)
        elif _could_get_an_item(record, due):
            rank = not record.wayback.ok, record.download.status != "failed", record.gr_date or date.min
            ranked.append((rank, record.unique_code))
    # The listing that `adopt` reads can lag behind, so each item is asked for by name.
    holder = ItemHolder(session)
    best_first = session.ledger.records(code for _, code in sorted(ranked, reverse=True))
    absent = (record.unique_code for record in best_first if holder.item(record) is None)
    return [*made, *islice(absent, TRIAL_SIZE - len(made))]


def records_of(context: Context, codes: list[str]) -> Iterator[GRInfo]:
    return (record for record in Ledger(context.workspace.ledger) if record.unique_code in codes)


def trial_links(context: Context, codes: list[str]) -> Table:
    """One row for each link, so that none is broken to fit a terminal."""
    return [
        {"unique_code": record.unique_code, "link": link}
        for record in records_of(context, codes)
        for link in (record.archive.ok and record.archive.url, record.wayback.ok and record.wayback.url)
        if link
    ]


def _could_get_an_item(record: GRInfo, due: Due) -> bool:
    if record.archive.ok or record.archive.identifier or has_inherited_failure(record):
        return False
    return (record.download.ok or due.download(record)) and due.may_try(record, "archive")


class MoveState(BaseModel):
    """How far the move has come, in `move-in.json`. It is public, so it names no folder."""

    format: Literal[1] = 1
    builds_ledger: bool = False  # set before the build, so that an interrupted one is resumed
    copied_ledger: bool = False  # it is never copied again, so the user can repair it in the workspace
    done: dict[str, date] = {}  # by step
    trial: list[str] = []


@dataclass(frozen=True)
class MoveIn:
    """Does the steps of a move that are not done yet, and says what comes next."""

    context: Context

    def run(
        self,
        sources: Sequence[Path | str],
        *,
        uploads_stopped: bool = False,
        time_budget: str = "5h",
        dry_run: bool = False,
    ) -> Result:
        """Go on from the first step that is not done.

        Args:
            sources: A grinfo ledger, or a clone of mahgetGR, mahgetAllGR or mahGRs.
            uploads_stopped: Confirm that the old programs have stopped.
        """
        if self.context.config.named_source:  # otherwise there may be no workspace yet
            self.context.workspace.check_is_inherited("move-in")
        move = _Move(self.context, [Path(it).expanduser() for it in sources], uploads_stopped, time_budget)
        move.result.dry_run = dry_run
        try:
            with self.context.stop.during_run():
                if not dry_run:
                    move.go_on()
        except (GRError, Failure, Interrupted) as error:
            move.result.ended_by(error)
        return move.report()


class _Move:
    """Each step returns whether it is done. One that is not ends the run."""

    def __init__(self, context: Context, sources: list[Path], uploads_stopped: bool, budget: str) -> None:
        self.result, self._context, self._workspace = Result(command="move-in"), context, context.workspace
        self._deadline = time.monotonic() + parse_duration(budget)
        self._ledger_files = [path for source in sources for path in ledger_in(source)]
        self._texts = [source for source in sources if holds_texts(source)]
        self._checkouts = [
            it for it in sources if not (ledger_in(it) or split_ledger_in(it) or it in self._texts)
        ]
        if self._checkouts or not sources:
            find_files(self._checkouts)  # a mistyped source is refused now, not hours later
        self._path = self._workspace.documents / "move-in.json"
        self._state, self._advice = read_document(self._path, MoveState), _AGAIN
        self._uploads_stopped = uploads_stopped
        self._split_ledgers = [folder for folder in map(split_ledger_in, sources) if folder]
        self._steps: dict[str, tuple[str, Callable[[], bool]]] = {
            "ledger": ("Bring the ledger, and check it", self._bring_ledger),
            "stop": ("Check the services, then stop the old programs", self._wait_for_stop),
            "append": ("Add what mahgetGR has found since", self._append),
            "crawl": ("Crawl the whole portal once", self._crawl),
            "merge": ("Keep every success of the old programs", self._merge),
            "texts": ("Import the published texts", self._import_texts),
            "adopt": ("Ask the services what they hold", self._adopt),
            "trial": ("Preserve a few GRs for real", self._trial),
            "look": ("Look at those items", lambda: False),
        }

    def go_on(self) -> None:
        for number, (name, (title, step)) in enumerate(self._steps.items(), start=1):
            if name not in self._state.done:
                self._context.stop.check_signal()
                log.info("Step %d of %d: %s", number, len(self._steps), title)
                if not step():
                    return
                self._state.done[name] = self._context.today()
                self._save()

    def report(self) -> Result:
        result, done = self.result, self._state.done
        upcoming = next((name for name in self._steps if name not in done), "look")
        result.tables["steps"] = []
        for number, (name, (title, _)) in enumerate(self._steps.items(), start=1):
            status = "later"
            if name in done:
                status = "done"
            elif name == upcoming:
                status = "next"
            result.tables["steps"].append({"step": number, "name": name, "does": title, "status": status})
        if self._state.trial:
            result.tables["trial"] = trial_links(self._context, self._state.trial)
        advice = self._advice
        if upcoming == "look":
            advice = _LOOK
        elif result.errors and advice is _AGAIN:
            advice = f"mend the errors, and {advice}"
        result.note(f"Next, step {list(self._steps).index(upcoming) + 1}: {advice}")
        return result

    def _bring_ledger(self) -> bool:
        if self._state.copied_ledger:
            self.result.note(f"The ledger was copied earlier, to {self._workspace.ledger}.")
        elif self._ledger_files:
            with self._workspace.lock.held_by("`move-in`"):
                copy_ledger(self._ledger_files, self._workspace)
            self._state.copied_ledger = True
            self._save()
        elif self._state.builds_ledger or not year_files(self._workspace.ledger):
            self._state.builds_ledger = True
            self._save()
            if not self._merge_checkouts("ledger"):
                return False
        if not self._merge_split_ledgers("split"):
            return False
        return self._absorb("validate", Validate(self._context).run(inherited_quirks=False))

    def _wait_for_stop(self) -> bool:
        """Nobody is asked to stop a program that works before this one is known to reach each service."""
        if self._uploads_stopped:
            return True
        checkup = Doctor(self._context).run()
        self._absorb("doctor", checkup)
        self.result.tables["checks"] = checkup.tables["checks"]
        is_ready = checkup.status == "ok" and self._context.has("archive.org")
        self._advice = _STOP_UPLOADS if is_ready else _GET_READY
        return False

    def _append(self) -> bool:
        if not self._checkouts:
            self.result.warn("No --source is a checkout of mahgetGR, so the crawl must find its later GRs.")
        for checkout in self._checkouts:
            if not self._absorb("append", AppendLedger(self._context).run(checkout)):
                return False
        return self._merge_split_ledgers("append_split") and self._merge_checkouts("append_results")

    def _import_texts(self) -> bool:
        if not self._texts:
            self.result.note("No --source is a clone of mahGRs. `gr-pipeline import-texts` reads one later.")
        return all(self._absorb("texts", ImportTexts(self._context).run(it)) for it in self._texts)

    def _crawl(self) -> bool:
        if self._context.settings.front_list_only:
            self.result.warn("The whole crawl is left out, since GR_FRONT_LIST_ONLY is set.")
            return True
        if not self._has_crawled():
            crawl = Workflow(self._context, "monthly").run(RunOptions(time_budget=self._time_left()))
            self._absorb("monthly", crawl)
        return self._has_crawled()

    def _has_crawled(self) -> bool:
        completed = read_document(self._workspace.crawl_state, CrawlState).monthly_completed_on
        return completed is not None and completed >= self._state.done["stop"]

    def _merge(self) -> bool:
        """Again after the crawl, since some results are of GRs that no old file describes."""
        return self._merge_split_ledgers("merge_split") and self._merge_checkouts("merge")

    def _merge_checkouts(self, name: str) -> bool:
        if not self._checkouts:
            return True
        return self._absorb(name, BaselineLedger(self._context).run(self._checkouts))

    def _merge_split_ledgers(self, name: str) -> bool:
        for folder in self._split_ledgers:
            with open_session(self._context, "move-in") as session:
                merge_split_ledger(session, folder)
                session.refresh_status()
            if not self._absorb(name, session.result):
                return False
            note = f"Merged urlinfos/, uploadinfos/ and pdfinfos/ of {folder}, which are newer than grinfo/."
            if note not in self.result.notes:
                self.result.note(note)
        return True

    def _adopt(self) -> bool:
        check_collection(self._context)
        is_ok = self._absorb("adopt", Adopt(self._context).run(time_budget=self._time_left()))
        return is_ok and time.monotonic() < self._deadline

    def _trial(self) -> bool:
        if not self._context.has("archive.org"):
            raise UsageError(f"The trial needs archive.org keys. {HOW_TO_GET_CREDENTIALS}")
        with open_session(self._context, "move-in", keeps_log=False) as session:
            self._state.trial = choose_for_trial(session, self._state.trial)
        if not self._absorb("trial", session.result):
            return False
        codes = self._state.trial
        self._save()
        if not codes:
            self._advice = _AWAIT_A_GR
            return False
        if not self._run_job("gr-site", codes):
            return False
        # One whose PDF is gone would get an item without a document, which shows nothing.
        codes = [record.unique_code for record in records_of(self._context, codes) if record.download.ok]
        if codes and not (self._run_job("wayback", codes) and self._run_job("archive", codes)):
            return False
        records = list(records_of(self._context, codes))
        if any(record.item_has_document for record in records) and any(it.wayback.ok for it in records):
            return True
        message = "The trial has not made both an item and a capture. See `gr-pipeline runs`, and run again."
        self.result.problem("", "trial_failed", message, makes="partial")
        return False

    def _run_job(self, job: Job, codes: list[str]) -> bool:
        options = RunOptions(codes=tuple(codes), limit=len(codes), time_budget=self._time_left())
        return self._absorb("trial", Workflow(self._context, "weekly", job).run(options))

    def _absorb(self, name: str, part: Result) -> bool:
        """Add a command's counters and errors to the move's, and return whether it was ok."""
        known = {(error.subject, error.message) for error in self.result.errors}  # files are read twice
        errors = [error for error in part.errors if (error.subject, error.message) not in known]
        warnings = [warning for warning in part.warnings if warning not in self.result.warnings]
        news = {"command": name, "errors": errors, "warnings": warnings, "notes": [], "tables": {}}
        self.result.absorb(part.model_copy(update=news))
        return part.status == "ok"

    def _time_left(self) -> str:
        return f"{int(max(0, self._deadline - time.monotonic())) + 1}s"

    def _save(self) -> None:
        with self._workspace.lock.held_by("`move-in`"):
            write_document(self._path, self._state)
