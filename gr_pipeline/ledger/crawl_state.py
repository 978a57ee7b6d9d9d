"""What one run leaves for the next: how far each crawl has come, and which days are covered."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from gr_pipeline.ledger.source import Source
from gr_pipeline.result import Outcome, Result

DAYS_UNCOVERED = "days_uncovered"
CLOCK_SKEW = timedelta(hours=1)  # between two machines whose clocks are both in order
_WEEK = timedelta(days=7)
_LONGEST_LAG = timedelta(days=2)  # of a department that the daily crawl keeps failing to read
_DAY = timedelta(days=1)
_REMEDY = (
    "GRs may be missing. Run `gr-pipeline monthly` to its end (GR_FRONT_LIST_ONLY must be unset), "
    f"or accept the gap with `gr-pipeline requeue --error {DAYS_UNCOVERED}`."
)


class _Stored(BaseModel):
    model_config = ConfigDict(extra="allow")


class Gap(_Stored):
    """Days whose GRs may be missing from the ledger."""

    first: date
    last: date
    back_dated: bool = False  # GRs that were published then have older dates, so they may be on any page


class Coverage(_Stored):
    """One department's days. Those before `covered_on` have been listed, except for the `gaps`."""

    covered_on: date
    tried_on: date | None = None  # when a daily crawl last set out to read it
    gaps: list[Gap] = []

    def read_back_to(self, oldest: date, today: date) -> Gap | None:
        """A crawl has listed the GRs dated `oldest` or later. Return the gap that this leaves, if any."""
        self.gaps = [gap for gap in self.gaps if gap.back_dated or gap.first < oldest]
        since, self.covered_on = self.covered_on, max(self.covered_on, today)
        if oldest <= since:
            return None
        self.gaps.append(Gap(first=since, last=oldest - _DAY))
        return self.gaps[-1]

    def read_whole(self, began_on: date) -> None:
        self.gaps = [gap for gap in self.gaps if gap.last > began_on]
        self.covered_on = max(self.covered_on, began_on)

    def accept_gaps(self) -> None:
        """The operator gives these days up."""
        if self.tried_on and self._lag():
            self.covered_on = self.tried_on
        self.gaps = []

    def uncovered(self) -> list[Gap]:
        return self.gaps + self._lag()

    def is_ahead_of(self, today: date) -> bool:
        return max(self.covered_on, self.tried_on or today, *(gap.last for gap in self.gaps)) > today

    def discard_future_dates(self, today: date, known_to: date) -> None:
        """Take back what a clock that was ahead has written. The ledger has GRs up to `known_to`."""
        if self.covered_on > today:
            self.covered_on = known_to
        if self.tried_on:
            self.tried_on = min(self.tried_on, today)
        for gap in self.gaps:
            gap.first, gap.last = min(gap.first, today), min(gap.last, today)

    def _lag(self) -> list[Gap]:
        if self.tried_on and self.tried_on - self.covered_on > _LONGEST_LAG:
            return [Gap(first=self.covered_on, last=self.tried_on)]
        return []


def front_list_reach(dates: Collection[date], today: date) -> date:
    """The oldest day that a front list covers: a week, even if some days had no GR or one row is older."""
    reach = today - _WEEK + _DAY
    if not dates:
        return reach
    return min(reach, max(min(dates), max(*dates, date.min + _WEEK) - _WEEK))


def report_gaps(
    coverage: Mapping[str, Coverage],
    result: Result,
    worded: Callable[[str], str],
    *,
    makes: Outcome = "failed",
) -> None:
    """One error for each stretch of days that no crawl has covered."""
    departments: dict[tuple[date, date], set[str]] = defaultdict(set)
    for code, days in coverage.items():
        for gap in days.uncovered():
            departments[gap.first, gap.last].add(code)
    for (first, last), codes in sorted(departments.items()):
        where = ", ".join(sorted(codes))
        if 1 < len(codes) == len(coverage):
            where = worded("all departments")
        message = f"No crawl has covered {first} to {last} for {where}. {worded(_REMEDY)}"
        result.problem("", DAYS_UNCOVERED, message, makes=makes)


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

    def discard_future_dates(self, now: datetime, rules: Source) -> str:
        """Take back what a clock that was ahead has written. Returns a warning, if there was any such date.

        A moment becomes `now`, the latest that it can have been. A monthly crawl counts as not done.
        """
        latest, date_of = now + CLOCK_SKEW, rules.date_of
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
                crawl.started_at = corrected(crawl.started_at, None)
                crawl.ended_at = corrected(crawl.ended_at)
        if not found:
            return ""
        return (
            f"The crawl state has dates in the future, up to {max(found)}, and they are disregarded. "
            f"Check this machine's clock, which says {date_of(now)}. If it is right, a run corrects them."
        )
