"""A run's live progress. Commands update it, and the terminal and Prefect poll it."""

import time
from dataclasses import dataclass, field

from gr_pipeline.ledger.crawl_state import Progress, RunProgress
from gr_pipeline.values import readable_duration


@dataclass
class Activity:
    """A stage or a department that is being worked on, with its rate."""

    name: str
    progress: Progress
    handled_before: int  # by an earlier run, so it says nothing about the rate
    to_the_end: bool  # whether it will reach its total, which a daily crawl does not
    started: float = field(default_factory=time.monotonic)

    @property
    def total(self) -> int | None:
        return self.progress.total if self.to_the_end else None

    @property
    def per_minute(self) -> float:
        return 60 * (self.progress.handled - self.handled_before) / max(time.monotonic() - self.started, 1)

    @property
    def seconds_left(self) -> float | None:
        total, rate = self.total, self.per_minute
        return 60 * max(0, total - self.progress.handled) / rate if total is not None and rate > 0 else None

    def __str__(self) -> str:
        progress, left = self.progress, self.seconds_left
        parts = [
            f"{progress.handled:,}" + ("" if self.total is None else f" of {self.total:,}"),
            f"{progress.failed:,} failed" if progress.failed else "",
            "" if left is None else f"{readable_duration(left)} left",
        ]
        return f"{self.name} {progress.status}: {', '.join(filter(None, parts))}"


class ProgressTracker:
    """The progress of the run, and of each of its activities."""

    def __init__(self) -> None:
        self.run = RunProgress()
        self._activities: dict[str, Activity] = {}

    def show(self, name: str, progress: Progress, *, to_the_end: bool = True) -> None:
        self._activities[name] = Activity(name, progress, progress.handled, to_the_end)

    def active(self) -> list[Activity]:
        """The stage that is running first, then the departments that it is crawling."""
        return [entry for entry in list(self._activities.values()) if entry.progress.status.is_active]

    def percent(self, stage: str) -> tuple[float, str] | None:
        """How far a stage has come, and the same in words. None before it has begun."""
        if not (activity := self._activities.get(stage)):
            return None
        progress = activity.progress
        percent = (
            100 * progress.handled / progress.total
            if progress.total
            else 100 * (not progress.status.is_active)
        )
        return min(100, percent), "; ".join(map(str, self.active() or [activity]))

    def set_rate_limited(self, held: bool) -> None:
        for progress in (self.run, *(entry.progress for entry in self.active())):
            progress.set_rate_limited(held)

    def clear(self) -> None:
        self.run, self._activities = RunProgress(), {}
