"""The options of a workflow."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from gr_pipeline.errors import UsageError
from gr_pipeline.ledger.selection import Selection
from gr_pipeline.ledger.source import Source
from gr_pipeline.values import parse_duration, parse_size


@dataclass(frozen=True)
class RunOptions:
    """The command line's options for a workflow or a job. They stay as typed until the session opens.

    Args:
        limit: At most this many records in each stage, but all that the daily crawl finds.
        catch_up: With --no-catch-up, the crawl stops at the first known GR, even if Total Records grew by
            more.
        include_inherited: Also give inherited rows whose download failed a metadata-only item.
        restart: Begin the monthly crawl again instead of resuming it.
        if_due: Do nothing if this month's crawl is complete.
        keep: Keep the fetched PDFs once the dataset holds them.
        publish: Then export, commit and push, and sync.
    """

    departments: tuple[str, ...] = ()
    limit: int | None = None
    time_budget: str = "5h"
    dry_run: bool = False
    catch_up: bool = True
    include_inherited: bool = False
    restart: bool = False
    if_due: bool = False
    max_bytes: str | None = None  # to download in one run
    keep: bool = False
    publish: bool = False
    codes: tuple[str, ...] = ()  # only these GRs, in the stages after the crawl
    rules: Source | None = field(default=None, compare=False, repr=False)  # that reads the filters

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 0:
            raise UsageError(f"--limit is {self.limit}. Give a number of records, 0 or more.")
        parse_duration(self.time_budget)
        parse_size(self.max_bytes or "0")
        Selection(self.departments, rules=self.rules)

    def read_by(self, source: Source) -> "RunOptions":
        """Raises for a department that this source lacks."""
        return replace(self, rules=source)

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.departments, codes=self.codes, rules=self.rules)
