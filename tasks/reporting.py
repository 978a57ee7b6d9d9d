"""What the UI shows of a run: its log, progress, summary and state."""

import contextvars
import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, cast
from uuid import UUID

from prefect import State
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.logging import get_run_logger
from prefect.states import Cancelled, Completed, Failed

from gr_pipeline import markdown
from gr_pipeline.errors import Interrupted, redact
from gr_pipeline.progress import ProgressTracker
from gr_pipeline.result import Result
from gr_pipeline.workspace.run_files import RedactingFormatter

SECONDS_BETWEEN_UPDATES = 10.0
_LAST_UPDATE_SECONDS = 1.0


_RUN_LOGGER: contextvars.ContextVar[Any] = contextvars.ContextVar("run_logger", default=None)


class _ToPrefect(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        run_logger = _RUN_LOGGER.get()
        if run_logger:
            run_logger.log(record.levelno, "%s", self.format(record).encode(errors="replace").decode())


_HANDLER = _ToPrefect()
_HANDLER.setFormatter(RedactingFormatter())


@contextmanager
def forwarding_logs() -> Iterator[None]:
    """Send the log lines of this thread and its workers, redacted, to the current flow or task run."""
    logger = logging.getLogger("gr_pipeline")
    with ExitStack() as stack:
        if _RUN_LOGGER.get() is None:
            stack.callback(setattr, logger, "propagate", logger.propagate)
            logger.propagate = False  # Prefect's console would show each line twice
            logger.addHandler(_HANDLER)  # once; it is silent outside a run
        stack.callback(_RUN_LOGGER.reset, _RUN_LOGGER.set(get_run_logger()))
        yield


@contextmanager
def showing_progress(tracker: ProgressTracker, stage: str) -> Iterator[None]:
    """Show a stage's progress as a bar. Each update waits for the API, so a thread does it."""
    ended = threading.Event()

    def follow() -> None:
        bar, last = None, False
        while not last:
            last = ended.wait(SECONDS_BETWEEN_UPDATES)
            with suppress(Exception):
                reading = tracker.percent(stage)
                if reading:
                    bar = _draw(bar, *reading)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(follow,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join(_LAST_UPDATE_SECONDS)


def _draw(bar: UUID | None, percent: float, text: str) -> UUID:
    if bar is None:
        return cast(UUID, create_progress_artifact(percent, description=text))
    update_progress_artifact(bar, percent, description=text)
    return bar


def show_summary(result: Result) -> None:
    """Attach the result to the flow run, as artifacts."""
    create_markdown_artifact(redact(markdown.summary(result)), key=f"{result.command}-summary")
    rows = result.tables.get("departments")
    if rows:
        cells = [{name: redact(markdown.shown(cell)) for name, cell in row.items()} for row in rows]
        create_table_artifact(cells, key=f"{result.command}-departments")


def state_of(result: Result) -> State[Any]:
    """The Prefect state in which a flow or task with this result ends."""
    if result.status == "ok":
        notes = list(result.notes)
        if result.errors:
            notes.append(f"Errors in single records: {len(result.errors):,}.")
        return Completed(message=redact(" ".join(notes)) or None, data=result)
    if result.status == "cancelled":
        return Cancelled(message="Stopped by a signal. The next run goes on from here.")
    # Partial is a kind of failure, so that the UI draws it red and automations notice it.
    message = redact(str(result.errors[-1])) if result.errors else None
    return Failed(name=result.status.capitalize(), message=message)


def state_of_error(error: BaseException) -> State[Any]:
    """The state for an exception. It has only the redacted message, since Prefect stores what it is given."""
    if isinstance(error, Interrupted | KeyboardInterrupt):
        return Cancelled(message="Stopped before its end.")
    return Failed(message=redact(f"{type(error).__name__}: {error}"))
