"""Showing a result, and log lines. Results go to standard output; everything else, to standard error."""

import json
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gr_pipeline import markdown
from gr_pipeline.errors import redact
from gr_pipeline.net.evidence import request_log
from gr_pipeline.result import Result, Table
from gr_pipeline.workspace.run_files import RedactingFormatter

_MOST_LISTED = 50
# A title must steer neither the terminal nor GitHub Actions.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_WORKFLOW_COMMAND = re.compile(r"^\s*:(?=:)|##(?=\[)", re.MULTILINE)
_UNLIMITED = 100_000


class ConsoleLog(logging.Handler):
    """Warnings and errors are left to the result, unless a long run is being watched."""

    watching = False

    def emit(self, record: logging.LogRecord) -> None:
        is_news = record.levelno >= logging.WARNING and not hasattr(record, "in_result")
        if self.watching or is_news or hasattr(record, "always_shown") or record.name == request_log.name:
            with suppress(OSError, ValueError):
                print(printable(self.format(record)), file=sys.stderr)  # the dashboard replaces stderr


console_log = ConsoleLog()


@contextmanager
def logging_to_console(*, verbose: bool = False) -> Iterator[None]:
    logger = logging.getLogger("gr_pipeline")
    console_log.setFormatter(RedactingFormatter("%(asctime)s %(levelname)-7s %(message)s", "%H:%M:%SZ"))
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(console_log)
    logger.propagate = False  # Prefect's root handler would repeat every line
    if verbose:
        request_log.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        request_log.setLevel(logging.NOTSET)
        logger.removeHandler(console_log)
        logger.setLevel(level)
        logger.propagate = True


def printable(value: object) -> str:
    text = _CONTROLS.sub(" ", redact(markdown.shown(value)))
    text = _WORKFLOW_COMMAND.sub(r"\g<0> ", text)
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "replace").decode(encoding)


def show(result: Result, *, as_json: bool) -> None:
    _add_to_step_summary(result)
    if as_json:
        print(redact(json.dumps(result.model_dump(mode="json"))))
    else:
        _show_outcome(result)
    if not as_json or result.status == "failed":
        sys.stdout.flush()
        _list("warning", result.warnings)
        if "failures" not in result.tables:  # which has shown them
            _list("error", result.errors)
    all_zero = result.counters and not any(result.counters.values())  # else nothing might be printed
    if not as_json and (result.status != "ok" or result.run_id or result.dry_run or all_zero):
        verdict = f"{result.command}: {result.status}"
        if result.dry_run:
            verdict += " (dry run: nothing was written)"
        print(verdict)


def _show_outcome(result: Result) -> None:
    for name, rows in result.tables.items():
        if rows:
            _show_table(name, rows)
    counters = {name: amount for name, amount in result.counters.items() if amount}
    if counters and result.command != "status":  # its tables hold the same figures
        width = max(map(len, counters))
        for name, amount in counters.items():
            print(f"{name:<{width}} {amount:>9,}")
    for note in result.notes:
        print(printable(note))


def _show_table(name: str, rows: Table) -> None:
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    table = RichTable(box=None, pad_edge=False, header_style="bold")
    for column in rows[0]:
        is_number = any(type(row.get(column)) is int for row in rows)
        is_word = all(" " not in str(row.get(column)) and len(str(row.get(column))) < 45 for row in rows)
        table.add_column(
            markdown.heading_of(column),
            justify="right" if is_number else "left",
            overflow="fold",
            no_wrap=is_word,
        )
    for row in rows:
        table.add_row(*(Text(" ".join(printable(row.get(column)).split())) for column in rows[0]))
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED)
    with console.capture() as drawn:
        console.print(Text(markdown.heading_of(name), style="bold underline"), table)
    print(*(line.rstrip() for line in drawn.get().splitlines()), "", sep="\n")


def _list(label: str, entries: Sequence[object]) -> None:
    for entry in entries[:_MOST_LISTED]:
        print(f"{label}: {printable(entry)}", file=sys.stderr)
    if len(entries) > _MOST_LISTED:
        print(
            f"... and {len(entries) - _MOST_LISTED:,} more {label}s; --json lists them all", file=sys.stderr
        )


def _add_to_step_summary(result: Result) -> None:
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if path:
        with suppress(OSError), Path(path).open("a", encoding="utf-8", errors="replace") as file:
            file.write(redact(markdown.summary(result)) + "\n")
