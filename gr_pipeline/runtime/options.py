"""The options of a workflow."""

from dataclasses import InitVar, dataclass
from functools import cached_property

from gr_pipeline.domain.conventions import Conventions
from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.quantities import parse_duration, parse_size
from gr_pipeline.domain.selection import Selection


@dataclass(frozen=True)
class RunOptions:
    """The command line's options for a workflow or a job."""

    departments: tuple[str, ...] = ()
    limit: int | None = None  # records for each stage; for monthly, new records
    time_budget: str = "5h"
    dry_run: bool = False
    catch_up: bool = True
    include_inherited: bool = False
    restart: bool = False
    if_due: bool = False
    max_bytes: str | None = None  # to download in one run
    keep: bool = False  # the PDFs that backfill fetches
    publish: bool = False  # export, commit and sync after the stages
    codes: tuple[str, ...] = ()  # only these GRs, in the stages after the crawl
    # The source's department names. Pass `context.conventions` for a source other than Maharashtra.
    rules: InitVar[Conventions | None] = None

    def __post_init__(self, rules: Conventions | None) -> None:
        vars(self)["rules"] = rules  # `replace` passes it on; it is no field, so options stay plain data
        if self.limit is not None and self.limit < 0:
            raise UsageError(f"--limit is {self.limit}. Give a number of records, 0 or more.")
        parse_duration(self.time_budget)
        parse_size(self.max_bytes or "0")
        Selection(self.departments, rules=rules)

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.departments, codes=self.codes, rules=vars(self)["rules"])
