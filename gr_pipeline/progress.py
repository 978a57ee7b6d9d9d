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
    def time_left(self) -> str:
        """Empty while it cannot be known."""
        total, rate = self.total, self.per_minute
        if total is None or rate <= 0:
            return ""
        return readable_duration(60 * max(0, total - self.progress.handled) / rate)

    def count(self, before_total: str) -> str:
        if self.total is None:
            return f"{self.progress.handled:,}"
        return f"{self.progress.handled:,}{before_total}{self.total:,}"

    def __str__(self) -> str:
        text = f"{self.name} {self.progress.status}: {self.count(' of ')}"
        if self.progress.failed:
            text += f", {self.progress.failed:,} failed"
        if self.time_left:
            text += f", {self.time_left} left"
        return text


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
        activity = self._activities.get(stage)
        if activity is None:
            return None
        progress = activity.progress
        if progress.total:
            percent = 100 * progress.handled / progress.total
        elif progress.status.is_active:
            percent = 0
        else:
            percent = 100
        return min(100, percent), "; ".join(map(str, self.active() or [activity]))

    def set_rate_limited(self, held: bool) -> None:
        for progress in (self.run, *(entry.progress for entry in self.active())):
            progress.set_rate_limited(held)

    def clear(self) -> None:
        self.run, self._activities = RunProgress(), {}
