"""The days whose GRs the crawls have listed, and the gaps between them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from datetime import date, timedelta

from pydantic import BaseModel, ConfigDict

from gr_pipeline.domain.result import Outcome, Result

DAYS_UNCOVERED = "days_uncovered"
_WEEK = timedelta(days=7)
_LONGEST_LAG = timedelta(days=2)  # of a department that the daily crawl keeps failing to read
_DAY = timedelta(days=1)
_REMEDY = (
    "GRs may be missing. Run `gr-pipeline monthly` to its end (GR_FRONT_LIST_ONLY must be unset), "
    f"or accept the gap with `gr-pipeline requeue --error {DAYS_UNCOVERED}`."
)


class Gap(BaseModel):
    """Days whose GRs may be missing from the ledger."""

    model_config = ConfigDict(extra="allow")

    first: date
    last: date
    back_dated: bool = False  # GRs that were published then have older dates, so they may be on any page


class Coverage(BaseModel):
    """One department's days. Those before `covered_on` have been listed, except for the `gaps`."""

    model_config = ConfigDict(extra="allow")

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
