"""The application, and the options that several commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Group, Parameter, Token, convert

from gr_pipeline.context import Context
from gr_pipeline.ledger.record import State
from gr_pipeline.ledger.selection import Selection
from gr_pipeline.values import typed_date

DESCRIPTION = "Finds, records and preserves every Government Resolution (GR) of Maharashtra."

app = App(
    name="gr-pipeline",
    help=DESCRIPTION,
    version=lambda: version("gr-pipeline"),
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=lambda value: str(value) if value else None),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)

START, RUN, LOOK, MOVE, PUBLISH, KEEP, READ, PREFECT = (
    Group(title, sort_key=position)
    for position, title in enumerate(
        ("Start", "Run", "Look", "Move in", "Publish", "Keep the PDFs", "Read", "Prefect")
    )
)


def any_case(kind: Any, tokens: Sequence[Token]) -> Any:
    """Reads a choice, such as `--format CSV`, in either case."""
    return convert(kind, [token.evolve(value=token.value.lower()) for token in tokens])


def _day(_kind: Any, tokens: Sequence[Token]) -> date:
    return typed_date(tokens[0].value)


def values_of(option: str, arguments: Sequence[str]) -> list[str]:
    """What a command line gives for an option, also where that line is refused or asks for help."""
    pieces = [piece for argument in arguments for piece in argument.split("=", 1)]
    return [value for flag, value in pairwise(pieces) if flag == option]


DryRun = Annotated[bool, Parameter(help="Say what would be done, and write nothing.")]
NoPrefect = Annotated[bool, Parameter(help="Run the same stages without Prefect.")]
Departments = Annotated[
    tuple[str, ...], Parameter(name="--department", help="Only this department, by code or name. Repeatable.")
]
States = Annotated[
    tuple[State, ...], Parameter(name="--state", help="Only records in this state. Repeatable.")
]
Since = Annotated[
    date | None, Parameter(converter=_day, help="Only from this day on: 2026-01-25 or 25-01-2026.")
]
Until = Annotated[date | None, Parameter(converter=_day, help="Only up to this day.")]
TimeBudget = Annotated[str, Parameter(help="Stop cleanly after this long, as in 5h or 90m.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Common:
    """The options that every command takes."""

    root: Annotated[Path | None, Parameter(help="The workspace. Default: GR_ROOT, or the nearest above.")] = (
        None
    )
    json: Annotated[bool, Parameter(help="Print the result as one JSON object.")] = False
    verbose: Annotated[bool, Parameter(help="Log each request to a service.")] = False

    def context(self) -> Context:
        return Context.from_env(self.root)

    def selection(self, *filters: Any, **named: Any) -> Selection:
        """With departments and codes read as the archive's source writes them."""
        return Selection(*filters, **named, rules=self.context().conventions)  # type: ignore[misc]


COMMON = Common()
