"""From the arguments to an exit code. Whatever happens, the user gets a result."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from cyclopts import CycloptsError, convert

from gr_pipeline.cli import verbs  # noqa: F401 (registers the commands)
from gr_pipeline.cli.app import app, department_notes
from gr_pipeline.cli.display import logging_to_console, show
from gr_pipeline.cli.everyday import put_first
from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.result import Result
from gr_pipeline.settings import load_env_file, misspelt_settings

put_first(app)
gc.freeze()  # what has been imported stays, and searching it for garbage is a sixth of a short command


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


def _run(tokens: list[str]) -> Result | None:
    command = tokens[0] if tokens and tokens[0] in app else ""
    try:
        load_env_file()
        try:
            outcome = app(tokens, exit_on_error=False, print_error=False)
        except CycloptsError as error:
            raise UsageError(
                f"{error} See `{' '.join(filter(None, ('gr-pipeline', command, '--help')))}`."
            ) from None
    except (Exception, KeyboardInterrupt) as error:
        return Result(command=command or "gr-pipeline").ended_by(error)
    if not isinstance(outcome, Result):
        return None
    outcome.notes += department_notes(tokens)
    return outcome
