"""A writing command's hold on the workspace: the lock, the open ledger, saving, and the run's files."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import cached_property

from gr_pipeline.commands.status import StatusReadme
from gr_pipeline.domain.changes import Watchlist
from gr_pipeline.domain.due import SHORTLISTS
from gr_pipeline.domain.errors import Failure, GRError, Interrupted
from gr_pipeline.domain.lifecycle import CrawlState
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Result
from gr_pipeline.runtime.context import Context
from gr_pipeline.storage.change_log import ChangeLog
from gr_pipeline.storage.documents import read_document, write_document
from gr_pipeline.storage.ledger import Ledger
from gr_pipeline.storage.ledger_writer import LedgerWriter
from gr_pipeline.storage.run_files import RunFiles, new_run_id

log = logging.getLogger(__name__)

SAVE_EVERY = 30.0
_MOST_UNSAVED_ROWS = 30_000  # about 40 MB


class Session:
    """Made by `writing`. In a dry run every change stays in memory."""

    def __init__(self, context: Context, result: Result, files: RunFiles | None, workflow: str) -> None:
        self.context, self.result, self.files = context, result, files
        self.workspace, self.dry_run = context.workspace, result.dry_run
        shortlists = (workflow, "hub") if workflow in SHORTLISTS else ()
        self.ledger = LedgerWriter(Ledger(self.workspace.ledger), context.stop.check_signal, shortlists)
        self.save_every = SAVE_EVERY
        self.bytes_downloaded = 0
        cap = context.settings.max_download_mb
        self.byte_budget = None if cap is None else cap * 1_000_000
        self._saved_at = time.monotonic()

    @cached_property
    def state(self) -> CrawlState:
        return read_document(self.workspace.crawl_state, CrawlState)

    @cached_property
    def changes(self) -> ChangeLog:
        return ChangeLog(self.workspace.changes)

    @cached_property
    def watchlist(self) -> Watchlist:
        return read_document(self.workspace.watchlist, Watchlist)

    def now(self) -> datetime:
        return self.context.clock.now()

    def change(self, key: str, transition: Callable[[GRInfo, datetime], GRInfo]) -> GRInfo:
        return self.ledger.update(key, lambda record: transition(record, self.now()))

    def checkpoint(self) -> None:
        """For long loops: raises `Interrupted` after a signal, and saves when it is time."""
        self.context.stop.check_signal()
        self.save_when_due()

    def save_when_due(self) -> None:
        if time.monotonic() - self._saved_at >= self.save_every or self.ledger.unsaved > _MOST_UNSAVED_ROWS:
            self.save()

    def refresh_status(self) -> None:
        """Save, then rewrite the README's status. After a signal there is no time for that."""
        self.save()
        if not (self.dry_run or self.context.stop.cancelled):
            StatusReadme(self.context).run()

    def save(self) -> None:
        """Each file may rely on those before it, so the crawl state is never ahead of the ledger."""
        opened = vars(self)
        with self.ledger.lock:
            if not self.dry_run:
                if "changes" in opened:
                    self.changes.save()
                self.ledger.save()
                if "watchlist" in opened and (self.watchlist.round or self.watchlist.differing):
                    write_document(self.workspace.watchlist, self.watchlist)
                if "state" in opened:
                    write_document(self.workspace.crawl_state, self.state)
            self._saved_at = time.monotonic()


@contextmanager
def open_session(
    context: Context, command: str, *, dry_run: bool = False, workflow: str = "", seconds: float | None = None
) -> Iterator[Session]:
    """Open the workspace for `command`, with a time budget of `seconds`, and save on leaving.

    A locked or damaged ledger raises. An expected error within the block ends up in `run.result`.
    """
    workspace, stop = context.workspace, context.stop
    result = Result(command=command, dry_run=dry_run)
    stop.deadline = None if seconds is None else time.monotonic() + seconds
    context.tracker.clear()
    with ExitStack() as stack:
        stack.callback(setattr, stop, "deadline", None)
        stack.enter_context(stop.during_run())
        files = None
        if not dry_run:
            result.run_id = new_run_id(context.clock.now())
            stack.enter_context(workspace.lock.held_by(f"`{command}`, run {result.run_id}"))
            files = RunFiles(workspace.runs / (workflow or command) / result.run_id)
        session = Session(
            context, result, files, workflow
        )  # a damaged line stops us here, with nothing written
        if files:
            stack.enter_context(files.logging())
            stack.callback(_reporting, result, lambda: files.write_result(result))
            log.info(
                "Run %s of %s starts, with %s records", result.run_id, command, f"{len(session.ledger):,}"
            )
        try:
            yield session
        except (GRError, Failure, Interrupted) as error:
            if stop.cancelled or not isinstance(error, Interrupted):
                result.ended_by(error)
            else:
                result.note("The budget has ended. Run again to go on.")
        except BaseException as error:
            result.ended_by(error)
            raise
        finally:
            session.ledger.close()
            _reporting(result, session.save)


def _reporting(result: Result, write: Callable[[], None]) -> None:
    try:
        write()
    except GRError as error:
        if all(problem.message != str(error) for problem in result.errors):
            result.ended_by(error)
