"""How fast the archive is nearing three verified copies of every GR."""

from datetime import datetime, timedelta

from gr_pipeline.domain.tally import Tally
from gr_pipeline.storage.history import PastRun

_MONTH = timedelta(days=30)
_LONGEST_FORECAST = 3650  # days


def trend(history: list[PastRun], tally: Tally, now: datetime) -> str:
    """The last month's gain in GRs with three verified copies, and when that rate would finish."""
    most, goal = (
        tally.wanted,
        ("no verified copy", "a verified copy", "two verified copies", "three verified copies")[tally.wanted],
    )
    complete, left = tally.verified[most], tally.obtainable - tally.verified[most]
    counted = (run for run in history if len(run.verified) == most + 1)
    start = next((run for run in counted if timedelta(hours=20) <= now - run.ended_at <= _MONTH), None)
    if tally.records and left <= 0:
        return f"Every GR whose PDF could be had has {goal}."
    if start is None:
        return "There is no trend yet: that takes runs on two days."
    days, gained = (now - start.ended_at) / timedelta(days=1), complete - start.verified[most]
    change = f"Since {start.ended_at:%Y-%m-%d}, GRs with {goal}: {gained:+,}."
    # New GRs arrive meanwhile, so what counts is how fast the others become fewer.
    closed = gained - (tally.verified.total() - sum(start.verified))
    if closed <= 0 or left * days / closed > _LONGEST_FORECAST:
        return f"{change} At that rate the other {left:,} would never be finished; see `backfill`."
    finish = now + timedelta(days=left * days / closed)
    return f"{change} Expected finish for the other {left:,}: {finish:%Y-%m-%d}."
