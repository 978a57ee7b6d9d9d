"""The application, and the options that several commands share."""

from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from cyclopts import App, Group, Parameter

from gr_pipeline.domain.record import State
from gr_pipeline.runtime.context import Context

app = App(
    name="gr-pipeline",
    help="Finds, records and preserves every Government Resolution (GR) of Maharashtra.",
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

DryRun = Annotated[bool, Parameter(help="Say what would be done, and write nothing.")]
NoPrefect = Annotated[bool, Parameter(help="Run the same stages without Prefect.")]
Departments = Annotated[
    tuple[str, ...], Parameter(name="--department", help="Only this department, by short code. Repeatable.")
]
States = Annotated[
    tuple[State, ...], Parameter(name="--state", help="Only records in this state. Repeatable.")
]
Since = Annotated[date | None, Parameter(help="Only from this day on (YYYY-MM-DD).")]
Until = Annotated[date | None, Parameter(help="Only up to this day (YYYY-MM-DD).")]
TimeBudget = Annotated[str, Parameter(help="Stop cleanly after this long, as in 5h or 90m.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Common:
    root: Annotated[Path | None, Parameter(help="The workspace. Default: GR_ROOT, or the nearest above.")] = (
        None
    )
    json: Annotated[bool, Parameter(help="Print the result as one JSON object.")] = False

    def context(self) -> Context:
        return Context.from_env(self.root)


COMMON = Common()
