"""Opening the workspace for a command: the lock, the ledger, saving, and the run's log and result."""

import logging
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, GRError, Interrupted, WorkspaceError
from gr_pipeline.files import read_document, write_document
from gr_pipeline.ledger.changes import ChangeLog, Claims, Watchlist
from gr_pipeline.ledger.crawl_state import CrawlState
from gr_pipeline.ledger.due import Mode, shortlists_for
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.selection import RunOptions
from gr_pipeline.ledger.tally import RowGroups
from gr_pipeline.ledger.writer import LedgerWriter
from gr_pipeline.net.evidence import keeping_evidence
from gr_pipeline.net.stop_signal import HEARTBEAT, Work
from gr_pipeline.result import Result
from gr_pipeline.run.report import refresh_readme
from gr_pipeline.values import parse_duration, parse_size
from gr_pipeline.workspace.folders import MEGABYTE
from gr_pipeline.workspace.run_files import PastRun, RunFiles, add_to_history, new_run_id

log = logging.getLogger(__name__)

SAVE_EVERY, SAVE_MONTHLY_EVERY = 30.0, 600.0
_MOST_UNSAVED_ROWS = 30_000  # about 40 MB
_UNFINISHED: ContextVar[Sequence[object]] = ContextVar("unfinished", default=())  # of `side_by_side`


class Session:
    """The open workspace of one run: its ledger, crawl state and result. `open_session` makes one.

    Each file is read on first use, and `save` writes those. A dry run saves only the ledger, to `scratch`.
    """

    def __init__(
        self,
        context: Context,
        result: Result,
        mode: Mode | None = None,
        *,
        options: RunOptions | None = None,
        stages: Sequence[str] = (),
        scratch: Path | None = None,
    ) -> None:
        """`stages` are the names of those that this run may do. A `result` with a run id gets a log."""
        self.context, self.result, self.workspace = context, result, context.workspace
        self.mode, self.options, self.stages = mode, options or RunOptions(), stages
        self.dry_run, self._scratch = result.dry_run, scratch
        self.files: RunFiles | None = None
        if result.run_id:
            self.files = RunFiles(self.workspace.runs / (mode or result.command) / result.run_id)
        self.bytes_downloaded, self.byte_budget = 0, _byte_budget(context, self.options)
        self._verified_counts: list[int] = []  # GRs with 0, 1, 2 and 3 verified copies
        self._saved_at = time.monotonic()

    @cached_property
    def ledger(self) -> LedgerWriter:
        shortlists = shortlists_for(self.mode, self.now())
        stored, checkpoint = Ledger(self.workspace.ledger), self.context.stop.check_signal
        journal = None if self.dry_run else self.workspace.journal
        groups = RowGroups() if self.mode else None
        writer = LedgerWriter(stored, checkpoint, shortlists, self._scratch, journal, groups)
        if journal and journal.exists():
            self._recover(writer)
        return writer

    def _recover(self, writer: LedgerWriter) -> None:
        """Put what a killed run had saved to the journal into the year files."""
        taken, refused = writer.replay(self.workspace.journal)
        if refused:
            self.workspace.journal.discard_documents()  # the saved crawl state may depend on the refused rows
            self.result.warn(
                f"journal_rows_left_out: {refused:,} rows of a killed run's journal were damaged, or have "
                "since been changed in the year files, which were kept. Later runs do that work again."
            )
        writer.save()
        self.workspace.journal.close()
        self.result.note(f"Recovered {taken:,} rows that a killed run had saved to the journal.")

    @cached_property
    def state(self) -> CrawlState:
        state = read_document(self.workspace.crawl_state, CrawlState)
        warning = state.discard_future_dates(self.now(), self.context.conventions)
        if warning:
            self.result.warn(warning)
        return state

    @cached_property
    def changes(self) -> ChangeLog:
        return ChangeLog(self.workspace.changes)

    @cached_property
    def watchlist(self) -> Watchlist:
        return read_document(self.workspace.watchlist, Watchlist)

    @cached_property
    def claims(self) -> Claims:
        return read_document(self.workspace.claims, Claims)

    def now(self) -> datetime:
        return self.context.now()

    def change(self, key: str, transition: Callable[[GRInfo, datetime], GRInfo]) -> GRInfo:
        """Replace the row with `transition(row, now)`, and return the new row."""
        return self.ledger.update(key, lambda record: transition(record, self.now()))

    def write(self, action: Callable[..., object], *arguments: Any, **options: Any) -> None:
        """Change a file in the workspace. A dry run drops the write."""
        if not self.dry_run:
            action(*arguments, **options)

    def checkpoint(self) -> None:
        """For long loops: raises `Interrupted` after a signal, and saves when it is time."""
        self.context.stop.check_signal()
        self.save_when_due()

    def side_by_side(self, *stages: Callable[["Session"], object]) -> None:
        """Run stages at the same time, each in a thread. An exception in one ends the others early."""
        stop, unfinished = self.context.stop, list(stages)

        def run(stage: Callable[[Session], object]) -> None:
            _UNFINISHED.set(unfinished)
            try:
                stage(self)
            finally:
                unfinished.remove(stage)

        works = [Work(partial(run, stage)) for stage in stages]
        with ExitStack() as stack:
            while wait(works, HEARTBEAT).not_done:
                if not stop.out_of_time and any(work.done() and work.exception() for work in works):
                    stack.enter_context(stop.within(0))
        for work in works:
            work.result()

    def save_when_due(self) -> None:
        interval = SAVE_MONTHLY_EVERY if self.mode == "monthly" else SAVE_EVERY
        if time.monotonic() - self._saved_at >= interval or self.ledger.unsaved > _MOST_UNSAVED_ROWS:
            self.save(cheaply=True)

    def refresh_status(self) -> None:
        """Save, then rewrite the README's status. After a signal there is no time for that."""
        self.save()
        if not (self.context.stop.cancelled or self.dry_run):
            groups = self.ledger.groups if self.mode else None
            self._verified_counts = refresh_readme(self.workspace, self.context.settings, self.now(), groups)

    def write_outcome(self) -> None:
        """The result goes beside the log. A run that works on the archive also gets a line in the history."""
        result = self.result
        if self.files:
            self.files.write_result(result)
        if result.run_id and (self.mode or self._verified_counts):
            past = PastRun.of(result, self.mode, self.now(), self._verified_counts, self.workspace.root)
            add_to_history(self.workspace.history, past)

    def save(self, *, closing: bool = False, cheaply: bool = False) -> None:
        """Write the change log, the ledger and the crawl state, in that order: each relies on those before.

        With `cheaply`, rows may go to the journal, which survives a kill but which `status` does not read.
        """
        opened = vars(self)  # a cached property is there once it has been used
        if "ledger" not in opened:
            return
        with self.ledger.lock:
            self.ledger.is_closed |= closing
            if "changes" in opened:
                self.write(self.changes.save)
            if "claims" in opened and (self.claims.by_code or self.workspace.claims.exists()):
                self.write(write_document, self.workspace.claims, self.claims)
            journal, watchlist = self.workspace.journal, self.workspace.watchlist
            if cheaply:
                self.ledger.save_cheaply()
            else:
                self.ledger.save()
            has_watchlist = watchlist.exists() or journal.place_for(watchlist).exists()
            if "watchlist" in opened and (self.watchlist != Watchlist() or has_watchlist):
                self.write(write_document, journal.place_for(watchlist), self.watchlist)
            if "state" in opened:
                self.write(write_document, journal.place_for(self.workspace.crawl_state), self.state)
            if self.ledger.is_in_year_files:
                self.write(journal.close)
            self._saved_at = time.monotonic()


@contextmanager
def open_session(
    context: Context,
    command: str,
    *,
    dry_run: bool = False,
    time_budget: str | None = None,
    options: RunOptions | None = None,
    mode: Mode | None = None,
    stages: Sequence[str] = (),
    run_id: str | None = None,
    reads_ledger: bool = True,
    keeps_log: bool = True,
) -> Iterator[Session]:
    """Lock the workspace for `command`, and save on leaving.

    A locked or damaged ledger raises. An expected error within the block ends up in `session.result`.
    """
    workspace, result = context.workspace, Result(command=command, dry_run=dry_run)
    workspace.check_source()
    context.tracker.clear()
    with ExitStack() as stack:
        seconds = None if time_budget is None else parse_duration(time_budget)
        stack.enter_context(context.stop.during_run(seconds))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory())) if dry_run else None
        run_id = run_id or new_run_id(context.now())
        if keeps_log and not dry_run:
            result.run_id = run_id
        session = Session(context, result, mode, options=options, stages=stages, scratch=scratch)
        if not dry_run:
            stack.enter_context(workspace.lock.held_by(f"`{command}`, run {run_id}"))
        records = ""
        with suppress(Interrupted):  # it is raised again within the block
            if reads_ledger:
                records = f", with {len(session.ledger):,} records"
            if workspace.journal.exists():
                _recover_if_possible(session)
        if session.files:
            stack.enter_context(session.files.logging())
            stack.callback(_report_if_it_fails, result, session.write_outcome)
            log.info("Run %s of %s starts%s", run_id, command, records)
        if not dry_run:
            stack.enter_context(keeping_evidence(workspace.root, run_id, result))
        try:
            yield session
        except (GRError, Failure, Interrupted) as error:
            if context.stop.cancelled or not isinstance(error, Interrupted):
                result.ended_by(error)
            else:
                result.note("The budget has ended. Run again to go on.")
        except BaseException as error:
            result.ended_by(error)
            raise
        finally:
            _report_if_it_fails(result, lambda: session.save(closing=True))


def has_company() -> bool:
    """Whether another stage is still at work beside the calling one."""
    return len(_UNFINISHED.get()) > 1


def _byte_budget(context: Context, options: RunOptions) -> int | None:
    if options.max_bytes is not None:
        return parse_size(options.max_bytes)
    if context.settings.max_download_mb is not None:
        return context.settings.max_download_mb * MEGABYTE
    return None


def _recover_if_possible(session: Session) -> None:
    """Replay the journal. If the ledger is damaged, only warn, so that a repair can still run."""
    try:
        if not session.dry_run:
            len(session.ledger)  # opening it replays the journal
    except WorkspaceError as error:
        session.result.warn(f"journal_kept: a killed run's rows must wait for the next run. {error}")


def _report_if_it_fails(result: Result, write: Callable[[], object]) -> None:
    try:
        write()
    except GRError as error:
        if all(problem.kind != error.kind for problem in result.errors):  # a full disk is reported once
            result.ended_by(error)
