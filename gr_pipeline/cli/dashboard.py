"""Watching a long run: a live table on a terminal, and elsewhere a line each minute."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gr_pipeline.cli.display import console_log
from gr_pipeline.ledger.crawl_state import Lifecycle
from gr_pipeline.progress import ProgressTracker

if TYPE_CHECKING:
    from rich.table import Table

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 60.0
_COLOURS = {Lifecycle.RUNNING: "green", Lifecycle.RATE_LIMITED: "yellow", Lifecycle.RESUMING: "cyan"}


@contextmanager
def watching(tracker: ProgressTracker, *, with_log: bool) -> Iterator[None]:
    """Show progress while there is any."""
    console_log.watching = with_log
    shown = _live_table if sys.stderr.isatty() else _progress_lines
    try:
        with shown(tracker):
            yield
    finally:
        console_log.watching = False


@contextmanager
def _live_table(tracker: ProgressTracker) -> Iterator[None]:
    from rich.console import Console
    from rich.live import Live

    # Standard output is left alone, since it may carry JSON.
    console = Console(file=sys.stderr, highlight=False, markup=False, emoji=False)

    def picture() -> "Table | str":
        if tracker.run.command or tracker.active():
            return draw(tracker)
        return ""

    with Live(console=console, get_renderable=picture, transient=True, redirect_stdout=False):
        yield


def draw(tracker: ProgressTracker) -> "Table":
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, header_style="bold", pad_edge=False)
    table.add_column(tracker.run.command)
    table.add_column("Status")
    table.add_column("Progress")
    for heading in ("", "Per min", "Left", "Errors"):
        table.add_column(heading, justify="right", no_wrap=True)
    for activity in tracker.active():
        progress = activity.progress
        table.add_row(
            activity.name,
            Text(progress.status, _COLOURS.get(progress.status, "")),
            ProgressBar(activity.total, progress.handled, width=12),
            activity.count("/"),
            f"{activity.per_minute:,.1f}",
            activity.time_left,
            Text(f"{progress.failed:,}", "red" if progress.failed else ""),
        )
    if not table.rows:
        table.add_row("", tracker.run.status)
    return table


@contextmanager
def _progress_lines(tracker: ProgressTracker) -> Iterator[None]:
    ended = threading.Event()

    def report() -> None:
        while not ended.wait(SECONDS_BETWEEN_LINES):
            activities = tracker.active()
            if activities:
                log.info("Progress: %s", "; ".join(map(str, activities)), extra={"always_shown": True})

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
