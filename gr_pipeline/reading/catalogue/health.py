"""The figures of the health page."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date

from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.source import Source
from gr_pipeline.ledger.versions import HOLDERS, HolderName, verified_copies
from gr_pipeline.reading.catalogue.entries import Copy
from gr_pipeline.workspace.run_files import PastRun

_MOST_POINTS = 120
_LATEST_RUNS = 5


class Health:
    """Counts of copies. Show it every GR, then ask for the summary."""

    def __init__(self, wanted: Sequence[HolderName] = HOLDERS) -> None:
        self._wanted = wanted
        self._verified = [0] * (len(wanted) + 1)
        self._without_copy = 0
        self._recorded_at: Counter[str] = Counter()
        self._verified_at: Counter[str] = Counter()

    def count(self, record: GRInfo, copies: Iterable[Copy]) -> None:
        if record.has_no_file:
            return
        self._verified[verified_copies(record, self._wanted)] += 1
        has_any = False
        for copy in copies:
            has_any = True
            self._recorded_at[copy["holder"]] += 1
            self._verified_at[copy["holder"]] += "verified" in copy
        self._without_copy += not has_any

    def summary(self, runs: list[PastRun], conventions: Source, today: date) -> dict[str, object]:
        dated = [(conventions.date_of(run.ended_at), run) for run in runs]
        past = {
            day: run.verified
            for day, run in dated
            if len(run.verified) == len(self._verified) and day < today
        }
        points = [*past.items(), (today, self._verified)]
        every = len(points) // _MOST_POINTS + 1
        return {
            "verified": self._verified,
            "without_copy": self._without_copy,
            "holders": [
                {"holder": name, "recorded": self._recorded_at[name], "verified": self._verified_at[name]}
                for name in self._wanted
            ],
            "chart": points[:-1:every] + points[-1:],
            "runs": [
                {"date": day, "command": run.command, "status": run.status, "errors": run.errors}
                for day, run in reversed(dated[-_LATEST_RUNS:])
            ],
        }
