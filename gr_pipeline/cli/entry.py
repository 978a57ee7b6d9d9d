"""From the arguments to an exit code. Whatever happens, the user gets a result."""

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from itertools import pairwise, takewhile

from cyclopts import App, CycloptsError, Group, Parameter, convert

from gr_pipeline.cli.commands import COMMANDS, GROUPS
from gr_pipeline.cli.display import logging_to_console, show
from gr_pipeline.cli.options import Options
from gr_pipeline.cli.pages import PAGES, laid_out
from gr_pipeline.context import Context
from gr_pipeline.errors import GRError, UsageError
from gr_pipeline.ledger.source import Source, conventions_of
from gr_pipeline.result import Result
from gr_pipeline.settings import load_env_file, misspelt_settings


def application(command: str = "") -> App:
    """The parser of one command. Without a command it lists them all, and imports none."""
    app = App(
        name="gr-pipeline",
        help="Finds, records and preserves every Government Resolution (GR) of Maharashtra.",
        version=lambda: version("gr-pipeline"),
        help_format="plaintext",
        default_parameter=Parameter(negative=(), show_default=lambda value: str(value) if value else None),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    if command:
        app.command(Options(COMMANDS[command]).as_function(), name=command, help=COMMANDS[command].summary)
        return app
    for position, (title, commands) in enumerate(GROUPS.items()):
        group = Group(title, sort_key=position)
        for place, (name, listed) in enumerate(commands.items()):
            app.command(App(name=name, help=listed.summary, group=group, sort_key=place))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with logging_to_console(verbose=_asks_for("--verbose", tokens)):
            result = _run(tokens)
            if result is not None:
                for warning in misspelt_settings(os.environ):
                    result.warn(warning)
    finally:
        signal.signal(signal.SIGTERM, before)
    if result is None:  # --help or --version
        return 0
    with suppress(BrokenPipeError):  # as under `| head`
        show(result, as_json=_asks_for("--json", tokens))
        sys.stdout.flush()
        return result.exit_code
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again on exit
    return result.exit_code


def _asks_for(flag: str, tokens: list[str]) -> bool:
    """Read from the words themselves, since a command line that is refused also gets its answer as JSON."""
    for token in takewhile(lambda token: token != "--", tokens):
        name, has_value, value = token.partition("=")
        if name == flag:
            with suppress(CycloptsError):
                return not has_value or bool(convert(bool, [value]))
    return False


def _values_of(option: str, tokens: list[str]) -> list[str]:
    """What a command line gives for an option, also where that line is refused or asks for help."""
    pieces = [piece for token in tokens for piece in token.split("=", 1)]
    return [value for flag, value in pairwise(pieces) if flag == option]


def _run(tokens: list[str]) -> Result | None:
    command = next((token for token in tokens if not token.startswith("-")), "")
    if command not in COMMANDS:
        command = ""
    try:
        load_env_file()
        app = application(command)
        if not command or set(app.help_flags) & set(tokens):
            from gr_pipeline.cli.help import word_help  # which imports rich

            word_help(app, _source_for(tokens))
        try:
            outcome = app(tokens, exit_on_error=False, print_error=False)
        except CycloptsError as error:
            if tokens[0].startswith("-") and COMMANDS.keys() & tokens:
                raise UsageError("Options follow the command, as in `gr-pipeline status --json`.") from None
            typed = f"gr-pipeline {command}".strip()
            raise UsageError(f"{error} See `{typed} --help`.") from None
    except (Exception, KeyboardInterrupt) as error:
        outcome = Result(command=command or "gr-pipeline").ended_by(error)
    if not isinstance(outcome, Result):
        return None
    source = _source_for(tokens)
    _word_result(outcome, source, tokens)
    if command in PAGES and outcome.tables and not _asks_for("--json", tokens):
        return laid_out(outcome, source)
    return outcome


def _source_for(tokens: list[str]) -> Source:
    """The source of the archive that a command line is about. A fault is the command's to report."""
    roots = ["", *_values_of("--root", tokens)]
    try:
        return Context.from_env(roots[-1]).conventions
    except (GRError, OSError, RuntimeError, ValueError):
        return conventions_of()


def _word_result(result: Result, source: Source, tokens: list[str]) -> None:
    """Say it in the source's words. Paths that the user typed stay as they are."""
    for typed in _values_of("--department", tokens):
        with suppress(UsageError):
            result.notes += filter(None, [source.department_note(typed)])
    keep = [token for token in (*tokens, os.environ.get("GR_ROOT", "")) if os.sep in token]
    reword = partial(source.worded, keep=keep)
    if result.command not in PAGES:  # whose notes may quote titles, and are worded already
        result.notes = list(map(reword, result.notes))
    result.warnings = list(map(reword, result.warnings))
    for error in result.errors:
        error.message = reword(error.message)
