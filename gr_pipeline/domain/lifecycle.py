"""How far a run, a stage or a department's crawl has come, and what one run leaves for the next."""

from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from gr_pipeline.domain.conventions import Conventions, conventions_of
from gr_pipeline.domain.coverage import Coverage

CLOCK_SKEW = timedelta(hours=1)  # between two machines whose clocks are both in order


class Lifecycle(StrEnum):
    """The status of a run, a stage or a department's crawl."""

    IDLE = "IDLE"
    STARTING = "STARTING"
    RUNNING = "RUNNING"
    RATE_LIMITED = "RATE_LIMITED"
    RESUMING = "RESUMING"
    COMPLETED = "COMPLETED"
    CANCELLED = "CANCELLED"
    ERROR = "ERROR"

    @property
    def is_active(self) -> bool:
        return self in (Lifecycle.STARTING, Lifecycle.RUNNING, Lifecycle.RATE_LIMITED, Lifecycle.RESUMING)


def _is_none(value: object) -> bool:
    return value is None


class _Stored(BaseModel):
    model_config = ConfigDict(extra="allow")


class Progress(_Stored):
    """How far a piece of work has come, and how it ended."""

    status: Lifecycle = Lifecycle.IDLE
    done: int = 0
    failed: int = 0
    total: int | None = None
    started_at: AwareDatetime | None = None
    ended_at: AwareDatetime | None = None
    error: str = ""

    @property
    def handled(self) -> int:
        """How much of `total` has been dealt with."""
        return self.done + self.failed

    def count_failure(self) -> None:
        self.failed += 1

    def set_rate_limited(self, held: bool) -> None:
        if self.status in (Lifecycle.RUNNING, Lifecycle.RATE_LIMITED):
            self.status = Lifecycle.RATE_LIMITED if held else Lifecycle.RUNNING

    def end(self, status: Lifecycle, at: datetime, error: str = "") -> None:
        self.status, self.ended_at, self.error = status, at, error


class RunProgress(Progress):
    """The progress of a whole run."""

    command: str = ""
    run_id: str = ""


class CrawlProgress(Progress):
    """One department's crawl. `done` counts rows, `failed` pages, and `total` is Total Records."""

    last_page: int = 0
    first_total: int | None = None  # Total Records when page 1 was first read
    round: int = 0  # the monthly crawl that this belongs to
    # Where an unfinished walk goes on, and how far back it reads. Numbered pages need neither.
    cursor: Any = Field(default=None, exclude_if=_is_none)
    since: date | None = Field(default=None, exclude_if=_is_none)
    advanced_at: AwareDatetime | None = Field(default=None, exclude_if=_is_none)

    @property
    def handled(self) -> int:
        return self.done


class DepartmentState(_Stored):
    """What the crawls remember of one department."""

    name: str = ""
    total_records: int | None = None  # when a crawl last finished
    # Rows recorded from this time on came from a cut run or the front list: they stop no crawl.
    settled_at: AwareDatetime | None = None
    # When the last finished walk began. Everything from before then has been listed.
    walked_at: AwareDatetime | None = Field(default=None, exclude_if=_is_none)
    # Entries of the listing whose details could not be read, by name. Each crawl tries them again.
    unread: dict[str, Any] = Field(default_factory=dict, exclude_if=lambda entries: not entries)
    daily: CrawlProgress = Field(default_factory=CrawlProgress)
    monthly: CrawlProgress = Field(default_factory=CrawlProgress)


class CrawlState(_Stored):
    """What one run leaves for the next, in `crawl-state.json`."""

    format: Literal[1] = 1
    run: RunProgress = Field(default_factory=RunProgress)
    first_run_at: AwareDatetime | None = None
    front_list_only: bool = False
    monthly_round: int = 1  # the monthly crawl that is open, or comes next
    monthly_completed_on: date | None = None
    dataset: str | None = Field(default=None, exclude_if=_is_none)  # of which the rows' Hub copies speak
    failing_since: dict[str, AwareDatetime] = Field(default_factory=dict)  # by stage
    departments: dict[str, DepartmentState] = Field(default_factory=dict)  # by short code
    coverage: dict[str, Coverage] = Field(default_factory=dict)  # likewise

    def department(self, code: str) -> DepartmentState:
        return self.departments.setdefault(code, DepartmentState())

    def names_dataset(self, name: str) -> bool:
        return (self.dataset or "").casefold() == name.casefold()

    def discard_future_dates(self, now: datetime, rules: Conventions | None = None) -> str:
        """Take back what a clock that was ahead has written. Returns a warning, if there was any such date.

        A moment becomes `now`, the latest that it can have been. A monthly crawl counts as not done.
        """
        latest, date_of = now + CLOCK_SKEW, (rules or conventions_of()).date_of
        found: list[date] = []

        def corrected(moment: datetime | None, instead: datetime | None = now) -> datetime | None:
            if moment is None or moment <= latest:
                return moment
            found.append(moment.date())
            return instead

        if self.monthly_completed_on and self.monthly_completed_on > date_of(latest):
            found.append(self.monthly_completed_on)
            self.monthly_completed_on = None
        self.first_run_at = corrected(self.first_run_at)
        self.failing_since = {stage: corrected(since) or now for stage, since in self.failing_since.items()}
        self.run.started_at, self.run.ended_at = corrected(self.run.started_at), corrected(self.run.ended_at)
        for department in self.departments.values():
            department.settled_at = corrected(department.settled_at)
            department.walked_at = corrected(department.walked_at, None)
            for crawl in (department.daily, department.monthly):
                crawl.started_at, crawl.ended_at = (
                    corrected(crawl.started_at, None),
                    corrected(crawl.ended_at),
                )
        if not found:
            return ""
        return (
            f"The crawl state has dates in the future, up to {max(found)}, and they are disregarded. "
            f"Check this machine's clock, which says {date_of(now)}. If it is right, a run corrects them."
        )
